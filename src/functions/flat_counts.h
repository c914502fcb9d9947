#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <span>
#include <utility>

#include "data/bag.h"

namespace tailrace {

// The map of a Bag of numbers, with as much of the standard interface as that needs. A count lies beside its value, and
// a free slot is one whose count is zero. So a lookup reads one cache line, and one prefetch is enough. With Abseil's
// map, whose slot can be any of 16, counting the distinct values of many groups mostly waited for memory.
template <typename T>
class FlatCounts {
 public:
  using Count = std::pair<T, int64_t>;
  using iterator = Count*;

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  size_t capacity() const { return capacity_; }

  // The caller gives a new one a count that is not zero, or erases it.
  std::pair<Count*, bool> try_emplace(const T& value, int64_t /*zero*/) {
    if (size_ >= capacity_ / 4 * 3) [[unlikely]] {
      rehash(2 * capacity_);
    }
    Count* slot = Find(value);
    const bool is_new = slot->second == 0;
    slot->first = value;
    size_ += is_new ? 1 : 0;
    return {slot, is_new};
  }

  // Later slots of the same run move up into the hole.
  void erase(Count* slot) {
    const size_t mask = capacity_ - 1;
    size_t hole = slot - slots_.get();
    for (size_t index = (hole + 1) & mask; slots_[index].second != 0; index = (index + 1) & mask) {
      if (((index - HomeOf(slots_[index].first)) & mask) < ((index - hole) & mask)) continue;
      slots_[std::exchange(hole, index)] = slots_[index];
    }
    slots_[hole].second = 0;
    --size_;
  }

  [[gnu::noinline]] void rehash(size_t least) {
    const size_t capacity = std::bit_ceil(std::max({least, 2 * size_, kLeastCapacity}));
    const std::unique_ptr<Count[]> old = std::exchange(slots_, std::make_unique<Count[]>(capacity));
    for (const Count& count : std::span(old.get(), std::exchange(capacity_, capacity))) {
      if (count.second != 0) *Find(count.first) = count;
    }
  }

  void prefetch(const T& value) const {
    if (capacity_ == 0) return;
    __builtin_prefetch(&slots_[HomeOf(value)]);
    __builtin_prefetch(&slots_[(HomeOf(value) + 2) & (capacity_ - 1)]);
  }

  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (const auto& [value, count] : std::span(slots_.get(), capacity_)) {
      if (count != 0) visit(value, count);
    }
  }

 private:
  static constexpr size_t kLeastCapacity = 16;

  // Each capacity has an order of its own. Else a larger table, copied into a growing one, would fill one end first, in
  // quadratic time.
  size_t HomeOf(const T& value) const {
    return HashCombine(HashCombine(kHashSeed, std::bit_cast<uint64_t>(value)), capacity_) & (capacity_ - 1);
  }

  Count* Find(const T& value) const {
    size_t index = HomeOf(value);
    while (slots_[index].second != 0 && !ValueEqual(slots_[index].first, value)) index = (index + 1) & (capacity_ - 1);
    return &slots_[index];
  }

  std::unique_ptr<Count[]> slots_;
  size_t capacity_ = 0;
  size_t size_ = 0;
};

}  // namespace tailrace
