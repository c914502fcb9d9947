#include "functions/aggregate_bag.h"
#include "functions/aggregate_families.h"
#include "functions/aggregate_packing.h"

// min and max, and what they serve for: bool_and, bool_or, any_value, and over packed rows arg_min and arg_max.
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

// Which end of the order is wanted, and what is given of the value there.
struct Choice {
  template <typename T>
  void Give(const T& value, Column& result, size_t row) const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      if (!parts.empty()) return Unpack(parts, value, {&result, 1}, row);
    }
    result.Set(row, value);
  }

  bool greatest;
  std::vector<AggregateCall::Part> parts;
};

// Keeps every value, because any of them may become the answer.
template <typename T>
class AllValues final : public BagAccumulator<T, OrderedBag<T>> {
 public:
  AllValues(Choice choice, PayloadLayout& layout)
      : BagAccumulator<T, OrderedBag<T>>(layout), choice_(std::move(choice)) {}

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    const OrderedBag<T>* bag = this->Find(group);
    if (bag == nullptr || bag->Counts().empty()) return result.SetNull(row);
    choice_.Give<T>(choice_.greatest ? bag->Counts().rbegin()->first : bag->Counts().begin()->first, result, row);
  }

 private:
  Choice choice_;
};

// The values that can still become the answer, the oldest and best first. A newer one that is better outlives a value,
// so that is dropped.
template <typename T>
class Contenders final : public OwnedValue {
 public:
  bool Empty() const { return first_ == values_.size(); }
  T Best() const { return values_[first_].first; }

  void Push(const T& value, int64_t count, bool greatest) {
    while (!Empty() && (greatest ? ValueLess(Last(), value) : ValueLess(value, Last()))) values_.pop_back();
    if (Empty() || !ValueEqual(Last(), value)) values_.emplace_back(value, 0);
    values_.back().second += count;
  }

  void Pop(const T& value, int64_t count) {
    if (Empty() || !ValueEqual(Best(), value) || (values_[first_].second -= count) > 0) return;
    if (++first_ <= values_.size() / 2) return;
    values_.erase(values_.begin(), values_.begin() + static_cast<ptrdiff_t>(std::exchange(first_, 0)));
    if (values_.size() + kSlack < values_.capacity() / 4) values_.shrink_to_fit();
  }

  void Save(ByteWriter& out) const override {
    out.Put<uint64_t>(values_.size() - first_);
    for (const auto& [value, count] : std::span(values_).subspan(first_)) {
      out.Put(value);
      out.Put(count);
    }
  }
  void Restore(ByteReader& in) override {
    for (auto left = in.Get<uint64_t>(); left > 0; --left) {
      const T value = in.Get<T>();
      values_.emplace_back(value, in.Get<int64_t>());
    }
  }

 private:
  static constexpr size_t kSlack = 8;

  T Last() const { return values_.back().first; }

  std::vector<std::pair<Kept<T>, int64_t>> values_;
  size_t first_ = 0;
};

// For rows that leave in the order in which they came. A row costs O(1), amortized.
template <typename T>
class QueuedValues final : public Accumulator {
 public:
  QueuedValues(Choice choice, PayloadLayout& layout)
      : choice_(std::move(choice)), queue_(layout.AddOwned<Contenders<T>>()) {}

  void Add(const AggregateInput& input) const override {
    const T* values = input.values.Values<T>();
    for (const uint32_t row : input.rows) {
      Contenders<T>& queue = queue_.Get(input.groups[row]);
      if (const int64_t weight = input.Weight(row); weight > 0) {
        queue.Push(Canonical(values[row]), weight, choice_.greatest);
      } else {
        queue.Pop(Canonical(values[row]), -weight);
      }
    }
  }

  void Merge(Entries /*into*/, Entries /*from*/, int64_t /*sign*/) const override { TR_UNREACHABLE(); }

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    const Contenders<T>* queue = queue_.Find(group);
    if (queue == nullptr || queue->Empty()) return result.SetNull(row);
    choice_.Give<T>(queue->Best(), result, row);
  }

 private:
  Choice choice_;
  OwnedSlot<Contenders<T>> queue_;
};

// Keeps only the best value. A window over slices keeps the best of each slice.
template <typename T>
class BestValue final : public Accumulator {
 public:
  BestValue(const Choice& choice, bool slides, PayloadLayout& layout)
      : choice_(choice), seen_(layout.Add<bool>()), best_(AddValueSlot<T>(layout)) {
    if (slides) window_.emplace(choice, layout);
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
    if (seen_.Get(group)) return choice_.Give(best_.Get(group), result, row);
    if (window_) return window_->Finish(group, result, row);
    result.SetNull(row);
  }

 private:
  void Offer(Entry group, const T& value) const {
    if (seen_.Get(group)) {
      const T best = best_.Get(group);
      if (!(choice_.greatest ? ValueLess(best, value) : ValueLess(value, best))) return;
    }
    seen_.Set(group, true);
    best_.Set(group, value);
  }

  Choice choice_;
  Slot<bool> seen_;
  decltype(AddValueSlot<T>(std::declval<PayloadLayout&>())) best_;
  std::optional<AllValues<T>> window_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeExtreme(const AggregateCall& call, Type argument, GroupChanges changes,
                                         PayloadLayout& layout) {
  const Choice choice{call.kind == AggregateKind::kMax || call.kind == AggregateKind::kBoolOr, call.parts};
  return WithStorage(argument, [&]<typename T>(std::type_identity<T>) -> std::unique_ptr<Accumulator> {
    if (changes == GroupChanges::kRetractions) return std::make_unique<AllValues<T>>(choice, layout);
    if (changes == GroupChanges::kQueue) return std::make_unique<QueuedValues<T>>(choice, layout);
    return std::make_unique<BestValue<T>>(choice, changes == GroupChanges::kSlices, layout);
  });
}

}  // namespace tailrace
