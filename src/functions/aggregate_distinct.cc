#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "data/bag.h"
#include "functions/aggregate_families.h"
#include "functions/distinct_counts.h"
#include "functions/flat_counts.h"

namespace tailrace {
namespace {

// A bag that needs no table while it is small. Most are: a worker makes one for each group that a wave touches.
template <typename T>
class SeenValues final : public PatchedValue {
 public:
  // Gives the count from before.
  template <typename Change>
  int64_t Update(const T& value, const Change& change) {
    if (many_.Counts().empty()) {
      const auto found = std::ranges::find_if(few_, [&](const auto& one) { return ValueEqual<T>(one.first, value); });
      if (found != few_.end()) {
        const int64_t before = found->second;
        if ((found->second = change(before)) == 0) few_.erase(found);
        return before;
      }
      if (few_.size() < kFew) {
        if (const int64_t count = change(0); count != 0) few_.emplace_back(value, count);
        return 0;
      }
      Spill();
    }
    return many_.Update(value, change);
  }
  [[gnu::always_inline]] void PrefetchHead() const {
    __builtin_prefetch(&many_);
    __builtin_prefetch(&many_.Counts());
  }
  // GCC drops a call that only prefetches, so this has none in it, and claims to have an effect.
  [[gnu::flatten]] void Prefetch(const T& value) const {
    many_.Counts().prefetch(value);
    asm volatile("");
  }
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (const auto& [value, count] : few_) visit(value, count);
    many_.ForEach(visit);
  }

  size_t CountBytes() const override { return sizeof *this + many_.CountBytes(); }
  void Save(ByteWriter& out) const override { SaveCounts(*this, out); }
  void Restore(ByteReader& in) override {
    RestoreCounts<T>(in, [this](const T& value, int64_t count) {
      Update(value, [count](int64_t before) { return before + count; });
    });
  }

  void NoteChanges(size_t most_bytes) override {
    Spill();
    many_.NoteChanges(most_bytes);
  }
  bool CanPatch() const override { return few_.empty() && many_.CanPatch(); }
  void SavePatch(ByteWriter& out) const override { many_.SavePatch(out); }
  void ApplyPatch(ByteReader& in) override { Restore(in); }

 private:
  static constexpr size_t kFew = 4;

  [[gnu::noinline]] void Spill() {
    for (const auto& [value, count] : std::exchange(few_, {})) many_.Add(value, count);
  }

  // One of the two is empty.
  std::conditional_t<sizeof(T) == sizeof(int64_t), Bag<T, FlatCounts<T>>, HashBag<T>> many_;
  absl::InlinedVector<std::pair<Kept<T>, int64_t>, kFew> few_;
};

// The values that each group has seen. `Derived` says in Count what a change to one of them does.
template <typename T, typename Derived>
class Seeing : public Accumulator {
 public:
  explicit Seeing(PayloadLayout& layout) : seen_(layout.AddOwned<SeenValues<T>>()) {}

  void Add(const AggregateInput& input) const override {
    const T* values = input.values.Values<T>();
    const Selection rows = input.rows;
    Self().Count(rows.size(), [&](size_t i) {
      const uint32_t row = rows[i];
      if (i + 2 * kAhead < rows.size() && input.groups[rows[i + kAhead]] != input.groups[row]) {
        const uint32_t ahead = rows[i + kAhead];
        if (i + 3 * kAhead < rows.size()) __builtin_prefetch(input.groups[rows[i + 3 * kAhead]] + seen_.word);
        if (const auto* seen = seen_.Find(input.groups[rows[i + 2 * kAhead]])) seen->PrefetchHead();
        if (const auto* seen = seen_.Find(input.groups[ahead])) seen->Prefetch(Canonical(values[ahead]));
      }
      return Change{input.groups[row], Canonical(values[row]), input.Weight(row)};
    });
  }

  // The values of many groups are not in the cache, so changes are listed first and prefetched.
  void Merge(Entries into, Entries from, int64_t sign) const override {
    constexpr size_t kChangesAtOnce = 512;
    std::vector<Change> changes;
    const auto apply = [&] {
      Self().Count(changes.size(), [&](size_t i) {
        if (i + kAhead < changes.size()) seen_.Find(changes[i + kAhead].group)->Prefetch(changes[i + kAhead].value);
        return changes[i];
      });
      changes.clear();
    };
    for (size_t i = 0; i < into.size(); ++i) {
      if (i + kAhead < into.size()) __builtin_prefetch(seen_.Find(from[i + kAhead]));
      const SeenValues<T>* values = seen_.Find(from[i]);
      if (values == nullptr) continue;
      seen_.Get(into[i]).PrefetchHead();
      values->ForEach([&](const T& value, int64_t count) { changes.push_back({into[i], value, count * sign}); });
      if (changes.size() >= kChangesAtOnce) apply();
    }
    apply();
  }

 protected:
  static constexpr size_t kAhead = 12;

  struct Change {
    Entry group;
    T value;
    int64_t count;
  };

  OwnedSlot<SeenValues<T>> seen_;

 private:
  const Derived& Self() const { return static_cast<const Derived&>(*this); }
};

// f(DISTINCT x): counts each value, and shows f a value as its count becomes positive or ceases to be.
template <typename T>
class Distinct final : public Seeing<T, Distinct<T>> {
 public:
  Distinct(Type type, std::unique_ptr<Accumulator> inner, PayloadLayout& layout)
      : Seeing<T, Distinct>(layout), type_(type), inner_(std::move(inner)) {}

  void Finish(const int64_t* group, Column& result, size_t row) const override { inner_->Finish(group, result, row); }

  // Flattened, because at -O2 the compiler leaves the probe of the hash table as four calls.
  template <typename ChangeAt>
  [[gnu::flatten]] void Count(size_t changes, const ChangeAt& change_at) const {
    if (changes == 0) return;
    Column values(type_, changes);
    const auto groups = std::make_unique_for_overwrite<Entry[]>(changes);
    const auto weights = std::make_unique_for_overwrite<int64_t[]>(changes);
    size_t crossings = 0;
    for (size_t i = 0; i < changes; ++i) {
      const auto change = change_at(i);
      const int64_t before =
          this->seen_.Get(change.group).Update(change.value, [&](int64_t count) { return count + change.count; });
      groups[crossings] = change.group;
      values.MutableValues<T>()[crossings] = change.value;
      weights[crossings] = before > 0 ? -1 : 1;
      crossings += (before > 0) != (before + change.count > 0) ? 1 : 0;
    }
    Pass({{groups.get(), crossings}, AllRows(crossings), values, weights.get()});
  }

 private:
  [[gnu::noinline]] void Pass(const AggregateInput& crossings) const {
    if (!crossings.rows.empty()) inner_->Add(crossings);
  }

  Type type_;
  std::unique_ptr<Accumulator> inner_;
};

template <typename T>
class DistinctCounts final : public Seeing<T, DistinctCounts<T>> {
 public:
  DistinctCounts(std::vector<Slot<int64_t>> counts, PayloadLayout& layout)
      : Seeing<T, DistinctCounts>(layout), counts_(std::move(counts)) {}

  void Finish(const int64_t* /*group*/, Column& /*result*/, size_t /*row*/) const override { TR_UNREACHABLE(); }

  template <typename ChangeAt>
  [[gnu::flatten]] void Count(size_t changes, const ChangeAt& change_at) const {
    for (size_t i = 0; i < changes; ++i) {
      const auto change = change_at(i);
      const int64_t before =
          this->seen_.Get(change.group).Update(change.value, [&](int64_t bits) { return bits | change.count; });
      for (auto fresh = static_cast<uint64_t>(change.count & ~before); fresh != 0; fresh &= fresh - 1) {
        counts_[std::countr_zero(fresh)].Add(change.group, 1);
      }
    }
  }

 private:
  std::vector<Slot<int64_t>> counts_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeDistinct(Type argument, std::unique_ptr<Accumulator> inner, PayloadLayout& layout) {
  return WithStorage(argument, [&]<typename T>(std::type_identity<T>) -> std::unique_ptr<Accumulator> {
    return std::make_unique<Distinct<T>>(argument, std::move(inner), layout);
  });
}

std::unique_ptr<Accumulator> MakeDistinctCounts(Type argument, std::vector<Slot<int64_t>> counts,
                                                PayloadLayout& layout) {
  return WithStorage(argument, [&]<typename T>(std::type_identity<T>) -> std::unique_ptr<Accumulator> {
    return std::make_unique<DistinctCounts<T>>(std::move(counts), layout);
  });
}

}  // namespace tailrace
