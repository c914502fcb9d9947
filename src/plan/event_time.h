#pragma once

#include <optional>

#include "plan/plan.h"

// In CQL a stream's time is implicit: no query names it, and a view need not select it.
namespace tailrace {

// Final rows, none of them late, with the column that says when each happens. It may be one more than they had.
struct TimedRows {
  PlanPtr rows;
  size_t time;
  Sequence sequence;  // Once they are planned.
};

// Nothing if no event time reaches the top of the plan.
std::optional<TimedRows> WithEventTime(const PlanPtr& plan);
TimedRows WithArrivalTime(const PlanPtr& plan);

// Whether it is a scan of something other than a table that goes on getting rows.
bool ScansStream(const Plan& node);
// Among the columns, the one that a bracket goes by.
std::optional<size_t> EventTimeOf(const PlanColumns& columns);

}  // namespace tailrace
