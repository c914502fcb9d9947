#include "data/bag.h"
#include "functions/aggregate_families.h"

namespace tailrace {
namespace {

// f(DISTINCT x): counts each value, and shows f a value as its count becomes positive or ceases to be.
template <typename T>
class Distinct final : public Accumulator {
 public:
  Distinct(Type type, std::unique_ptr<Accumulator> inner, PayloadLayout& layout)
      : type_(type), inner_(std::move(inner)), seen_(layout.AddOwned<HashBag<T>>()) {}

  // Flattened, because at -O2 the compiler leaves the probe of the hash table as four calls.
  [[gnu::flatten]] void Add(const AggregateInput& input) const override {
    const T* values = input.values.Values<T>();
    Transitions transitions;
    for (const uint32_t row : input.rows) {
      Count(input.groups[row], Canonical(values[row]), input.Weight(row), transitions);
    }
    Pass(transitions);
  }

  [[gnu::flatten]] void Merge(Entries into, Entries from, int64_t sign) const override {
    Transitions transitions;
    for (size_t i = 0; i < into.size(); ++i) {
      if (seen_.Find(from[i]) == nullptr) continue;
      for (const auto& [value, count] : seen_.Find(from[i])->Counts()) Count(into[i], value, count * sign, transitions);
    }
    Pass(transitions);
  }

  void Finish(const int64_t* group, Column& result, size_t row) const override { inner_->Finish(group, result, row); }

 private:
  struct Transitions {
    std::vector<Entry> groups;
    std::vector<T> values;
    std::vector<int64_t> weights;
  };

  void Count(Entry group, const T& value, int64_t count, Transitions& transitions) const {
    const int64_t before = seen_.Get(group).Add(value, count);
    if ((before > 0) != (before + count > 0)) Note(group, value, before > 0 ? -1 : 1, transitions);
  }

  [[gnu::noinline]] static void Note(Entry group, const T& value, int64_t weight, Transitions& transitions) {
    transitions.groups.push_back(group);
    transitions.values.push_back(value);
    transitions.weights.push_back(weight);
  }

  [[gnu::noinline]] void Pass(const Transitions& transitions) const {
    if (transitions.groups.empty()) return;
    Column values(type_, transitions.values.size());
    std::copy(transitions.values.begin(), transitions.values.end(), values.MutableValues<T>());
    inner_->Add({transitions.groups, AllRows(values.Size()), values, transitions.weights.data()});
  }

  Type type_;
  std::unique_ptr<Accumulator> inner_;
  OwnedSlot<HashBag<T>> seen_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeDistinct(Type argument, std::unique_ptr<Accumulator> inner, PayloadLayout& layout) {
  return WithStorage(argument, [&]<typename T>(std::type_identity<T>) -> std::unique_ptr<Accumulator> {
    return std::make_unique<Distinct<T>>(argument, std::move(inner), layout);
  });
}

}  // namespace tailrace
