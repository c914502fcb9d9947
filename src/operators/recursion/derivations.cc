#include "operators/recursion/derivations.h"

#include <algorithm>
#include <utility>

#include "operators/operator.h"

namespace tailrace {

Derivations::Derivations(std::vector<Type> types, bool all, StateStore& state) : all_(all) {
  EntryLayout layout(KeyLayout(std::move(types), /*exact=*/all));
  tally_ = layout.payload.Add<Tally>();
  state_ = &state.Create<KeyedState>(std::move(layout), 1);
}

RowList Derivations::Count(const Batch& changes, Term term) {
  state_->Layout().key.Encode(changes, key_words_, entries_);
  state_->Table(0, 0).FindOrInsert(entries_, entries_.data());
  RowList unknown;
  for (uint32_t row = 0; row < changes.rows; ++row) {
    Entry entry = entries_[row];
    Tally tally = Get(entry);
    if (!tally.is_changed) {
      if (tally.copies == 0) unknown.push_back(row);
      changed_.push_back(entry);
      tally.is_changed = true;
    }
    if (changes.Weight(row) < 0 && !tally.is_suspect) {
      suspects_.push_back(entry);
      tally.is_suspect = true;
    }
    int64_t& count = term == Term::kBase ? tally.base : tally.derived;
    if (__builtin_add_overflow(count, changes.Weight(row), &count)) {
      throw Error(WorkLimits::kExceeded, "a row of a recursive query has too many derivations to count");
    }
    tally_.Set(entry, tally);
  }
  return unknown;
}

Batch Derivations::TakeSuspects() {
  std::vector<Entry> taken;
  std::vector<int64_t> weights;
  for (Entry entry : std::exchange(suspects_, {})) {
    Tally tally = Get(entry);
    tally.is_suspect = false;
    if (tally.copies > 0 && (all_ || tally.base == 0)) {
      taken.push_back(entry);
      weights.push_back(-tally.copies);
      tally.copies = 0;
    }
    tally_.Set(entry, tally);
  }
  return ToBatch(taken, weights);
}

Batch Derivations::TakeSupported() {
  constexpr int64_t kMaxCopies = int64_t{1} << 60;
  std::vector<Entry> taken;
  std::vector<int64_t> weights;
  for (Entry entry : changed_) {
    Tally tally = Get(entry);
    // While rows are only put in, a derivation can be lost only in the round that made it.
    tally.is_changed = tally.is_suspect = false;
    const auto supported =
        static_cast<int64_t>(std::clamp<Int128>(Int128{tally.base} + tally.derived, 0, all_ ? kMaxCopies : 1));
    if (supported > tally.copies) {
      taken.push_back(entry);
      weights.push_back(supported - tally.copies);
      tally.copies = supported;
    }
    if (tally.copies == 0) unsupported_.push_back(entry);
    tally_.Set(entry, tally);
  }
  changed_.clear();
  suspects_.clear();
  return ToBatch(taken, weights);
}

void Derivations::EndStep() {
  for (Entry entry : std::exchange(unsupported_, {})) {
    if (!KeyTable::IsErased(entry) && Get(entry).copies == 0) state_->Table(0, 0).Erase(entry);
  }
  changed_.shrink_to_fit();
  state_->Tidy(0, 0);
}

Batch Derivations::ToBatch(std::span<const Entry> entries, std::span<const int64_t> weights) const {
  if (entries.empty()) return {};
  const bool is_plain = std::ranges::all_of(weights, [](int64_t weight) { return weight == 1; });
  return {entries.size(), state_->Layout().key.Decode(entries), is_plain ? Column() : IntegerColumn(weights)};
}

}  // namespace tailrace
