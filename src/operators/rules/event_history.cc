#include "operators/rules/event_history.h"

#include <numeric>

namespace tailrace {
namespace {

// The source's columns, and then the number.
RowFormat HistoryFormat(const RuleEvent& event) {
  std::vector<Type> types = TypesOf(event.source.columns);
  types.emplace_back(TypeId::kBigInt);
  const SortKey order[] = {{0}, {types.size() - 1}};
  return {std::move(types), ColumnRange(1, event.key.size()), order};
}

}  // namespace

EventHistory::EventHistory(const RuleEvent& event, StateStore& state)
    : event_(event),
      rows_(state.Create<RowIndex>(HistoryFormat(event), RowIndex::Options{.notes = event.consumed, .timer = 0})),
      arrivals_(state.Create<Cell>(0).value) {
  if (event.role == RuleEvent::Role::kAggregate) totals_ = std::make_unique<SpanTotals>(event, state);
}

PackedRows EventHistory::Pack(Batch& batch, int64_t first_number) const {
  auto* numbers = batch.columns.emplace_back(TypeId::kBigInt, batch.rows).MutableValues<int64_t>();
  std::iota(numbers, numbers + batch.rows, first_number);
  return rows_.Format().Pack(batch);
}

void EventHistory::Add(Wave wave, Parallel& workers) {
  const size_t rows = CountRows(wave);
  std::vector<int64_t> firsts;
  for (const Batch& batch : wave)
    firsts.push_back(std::exchange(arrivals_, arrivals_ + static_cast<int64_t>(batch.rows)));
  std::vector<PackedRows> packed(wave.size());
  workers.For(wave.size(), rows, [&](size_t i) { packed[i] = Pack(wave[i], firsts[i]); });
  ForEachKeyRange(workers, rows, [&](const KeyRange& range) {
    for (size_t i = 0; i < wave.size(); ++i) rows_.Add(packed[i], wave[i], range);
  });
}

void EventHistory::Add(Batch batch, int64_t first_number) {
  const PackedRows packed = Pack(batch, first_number);
  rows_.Add(packed, batch);
}

void EventHistory::Expire(int64_t time, Parallel& workers) {
  const int64_t horizon = time == kNever ? kNever : EarliestWithin(event_.reach, time);
  if (rows_.FirstTimer() >= horizon) return event_.consumed ? rows_.Reclaim() : void();
  ForEachKeyRange(workers, rows_.Size(), [&](const KeyRange& range) {
    rows_.ForEachDue(range, horizon, [&](RowIndex::Edit& edit) {
      const KeyEvents events{rows_.Format(), rows_.Format().Keyed(*edit.Rows().Front()), edit.Rows()};
      if (totals_) totals_->Forget(events, horizon);
      edit.Erase(events.rows.begin(), horizon == kNever ? events.rows.end() : events.From(horizon));
    });
    rows_.Reclaim(range);
  });
}

}  // namespace tailrace
