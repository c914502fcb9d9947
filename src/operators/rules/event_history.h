#pragma once

#include <memory>
#include <vector>

#include "operators/rules/span_totals.h"
#include "plan/rules/rule_set.h"
#include "state/row_index.h"

namespace tailrace {

// The events that one place of a definition can still look back to: by key, and then by time and arrival. Different key
// groups can be changed side by side.
class EventHistory {
 public:
  EventHistory(const RuleEvent& event, StateStore& state);

  // Rows of the event's source.
  void Add(Wave wave, Parallel& workers);
  // Likewise. Among events of one key and time, a greater number is newer.
  void Add(Batch batch, int64_t first_number);

  KeyEvents Find(const KeyedRow& key) const { return {rows_.Format(), key, rows_.Find(key)}; }
  // Takes an event out. Its note is free for the caller to use until then.
  void Remove(const Record& event) { RowIndex::Edit(rows_, rows_.Format().Keyed(event)).Add(event, -1); }
  // Null unless it is an aggregate's.
  SpanTotals* Totals() const { return totals_.get(); }

  // No event is earlier. kNever if there are none.
  int64_t FirstTime() const { return rows_.FirstTimer(); }
  // Frees what no terminator from `time` on can reach, and what has been removed.
  void Expire(int64_t time, Parallel& workers);

 private:
  PackedRows Pack(Batch& batch, int64_t first_number) const;

  const RuleEvent& event_;
  RowIndex& rows_;
  int64_t& arrivals_;
  std::unique_ptr<SpanTotals> totals_;
};

// By event of a definition. The terminator's is null.
using Histories = std::vector<std::unique_ptr<EventHistory>>;

// The earliest time that is less than `length` before `time`.
inline int64_t EarliestWithin(int64_t length, int64_t time) {
  return time < kDawn + length ? kDawn : time - length + 1;
}

}  // namespace tailrace
