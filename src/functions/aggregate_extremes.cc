#include "data/bag.h"
#include "functions/aggregate_families.h"

// min and max, and the collection of values, which shares their ordered bag.
namespace tailrace {
namespace {

class OwnedText final : public OwnedValue {
 public:
  void Save(ByteWriter& out) const override { out.Put(text); }
  void Restore(ByteReader& in) override { text = in.Get<std::string>(); }

  std::string text;
};

// Slot<T>, for text.
struct TextSlot {
  std::string_view Get(const int64_t* entry) const { return owned.Find(entry)->text; }
  void Set(Entry entry, std::string_view value) const { owned.Get(entry).text = value; }

  OwnedSlot<OwnedText> owned;
};

template <typename T>
auto AddValueSlot(PayloadLayout& layout) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return TextSlot{layout.AddOwned<OwnedText>()};
  } else {
    return layout.Add<T>();
  }
}

// Keeps every value, because any of them may become the answer.
template <typename T>
class AllValues : public Accumulator {
 public:
  AllValues(bool greatest, PayloadLayout& layout) : greatest_(greatest), bag_(layout.AddOwned<OrderedBag<T>>()) {}

  void Add(const AggregateInput& input) const override {
    const T* values = input.values.Values<T>();
    for (const uint32_t row : input.rows) Add(input.groups[row], Canonical(values[row]), input.Weight(row));
  }
  void Add(Entry group, const T& value, int64_t count) const { bag_.Get(group).Add(value, count); }

  void Merge(Entries into, Entries from, int64_t sign) const override {
    for (size_t i = 0; i < into.size(); ++i) {
      if (Find(from[i]) == nullptr) continue;
      for (const auto& [value, count] : Find(from[i])->Counts()) Add(into[i], value, count * sign);
    }
  }

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    if (Find(group) == nullptr || Find(group)->Counts().empty()) return result.SetNull(row);
    const auto& counts = Find(group)->Counts();
    result.Set(row, greatest_ ? counts.rbegin()->first : counts.begin()->first);
  }

  const OrderedBag<T>* Find(const int64_t* group) const { return bag_.Find(group); }

 private:
  bool greatest_;
  OwnedSlot<OrderedBag<T>> bag_;
};

// Keeps only the best value. A window over slices keeps the best of each slice.
template <typename T>
class BestValue final : public Accumulator {
 public:
  BestValue(bool greatest, bool slides, PayloadLayout& layout)
      : greatest_(greatest), seen_(layout.Add<bool>()), best_(AddValueSlot<T>(layout)) {
    if (slides) window_.emplace(greatest, layout);
  }

  void Add(const AggregateInput& input) const override {
    const T* values = input.values.Values<T>();
    for (const uint32_t row : input.rows) Offer(input.groups[row], Canonical(values[row]));
  }

  void Merge(Entries into, Entries from, int64_t /*sign*/) const override {
    for (size_t i = 0; i < into.size(); ++i) {
      if (seen_.Get(from[i])) Offer(into[i], best_.Get(from[i]));
    }
  }

  void Slide(Entries windows, Entries slices, int64_t sign) const override {
    if (!window_) return Merge(windows, slices, sign);
    for (size_t i = 0; i < windows.size(); ++i) {
      if (seen_.Get(slices[i])) window_->Add(windows[i], best_.Get(slices[i]), sign);
    }
  }

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    if (seen_.Get(group)) return result.Set(row, best_.Get(group));
    if (window_) return window_->Finish(group, result, row);
    result.SetNull(row);
  }

 private:
  void Offer(Entry group, const T& value) const {
    if (seen_.Get(group)) {
      const T best = best_.Get(group);
      if (!(greatest_ ? ValueLess(best, value) : ValueLess(value, best))) return;
    }
    seen_.Set(group, true);
    best_.Set(group, value);
  }

  bool greatest_;
  Slot<bool> seen_;
  decltype(AddValueSlot<T>(std::declval<PayloadLayout&>())) best_;
  std::optional<AllValues<T>> window_;
};

class Collect final : public AllValues<std::string_view> {
 public:
  explicit Collect(PayloadLayout& layout) : AllValues(false, layout) {}

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    ByteWriter out;
    if (const auto* bag = Find(group)) {
      for (const auto& [value, count] : bag->Counts()) {
        out.Put(value);
        out.Put(count);
      }
    }
    result.Set(row, out.Bytes());
  }
};

}  // namespace

std::unique_ptr<Accumulator> MakeExtreme(Type argument, bool greatest, GroupChanges changes, PayloadLayout& layout) {
  return WithStorage(argument, [&]<typename T>(std::type_identity<T>) -> std::unique_ptr<Accumulator> {
    if (changes == GroupChanges::kRetractions) return std::make_unique<AllValues<T>>(greatest, layout);
    return std::make_unique<BestValue<T>>(greatest, changes == GroupChanges::kSlices, layout);
  });
}

std::unique_ptr<Accumulator> MakeCollect(PayloadLayout& layout) { return std::make_unique<Collect>(layout); }

}  // namespace tailrace
