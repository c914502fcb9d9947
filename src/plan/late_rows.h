#pragma once

#include "plan/plan.h"

// Only a scan knows which rows are late. A column is still an event time above it for as long as each row is passed on
// with its own columns: through maps, unions, table functions and joins to what cannot change.
namespace tailrace {

// For an operator that relies on event time.
PlanPtr WithoutLateRows(const PlanPtr& plan);

// The node, without late rows if it is a window, or a ranking, a pattern or a sort that goes by event time. Only then
// is its output a time again, so this comes before anything above it is planned.
PlanPtr OnTime(const PlanPtr& plan);

// With one more column, which marks the late rows, so that a materialized view can keep them and still be windowed.
PlanPtr WithLateMark(const PlanPtr& plan);

}  // namespace tailrace
