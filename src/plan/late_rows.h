#pragma once

#include "plan/plan.h"

// A plan whose output has an event time is maps over a scan, and only the scan knows which rows are late.
namespace tailrace {

// For an operator that relies on event time.
PlanPtr WithoutLateRows(const PlanPtr& plan);

// With one more column, which marks the late rows, so that a materialized view can keep them and still be windowed.
PlanPtr WithLateMark(const PlanPtr& plan);

}  // namespace tailrace
