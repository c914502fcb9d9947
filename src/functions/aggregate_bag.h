#pragma once

#include "data/bag.h"
#include "functions/aggregate.h"

namespace tailrace {

// An accumulator that keeps every value of a group, in a bag of the kind that its result needs.
template <typename T, typename Values>
class BagAccumulator : public Accumulator {
 public:
  explicit BagAccumulator(PayloadLayout& layout) : bag_(layout.AddOwned<Values>()) {}

  void Add(const AggregateInput& input) const final {
    const T* values = input.values.Values<T>();
    for (const uint32_t row : input.rows) Add(input.groups[row], Canonical(values[row]), input.Weight(row));
  }
  void Add(Entry group, const T& value, int64_t count) const { bag_.Get(group).Add(value, count); }

  void Merge(Entries into, Entries from, int64_t sign) const final {
    for (size_t i = 0; i < into.size(); ++i) {
      if (const Values* bag = Find(from[i])) {
        bag->ForEach([&](const T& value, int64_t count) { Add(into[i], value, count * sign); });
      }
    }
  }

 protected:
  // Null if the group never had a value.
  Values* Find(const int64_t* group) const { return bag_.Find(group); }

 private:
  OwnedSlot<Values> bag_;
};

}  // namespace tailrace
