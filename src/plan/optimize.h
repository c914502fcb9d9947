#pragma once

#include "plan/plan.h"

namespace tailrace {

// What the consumer of a plan wants to hear of.
enum class Emit : uint8_t { kChanges, kFinalRows };

// From a bound plan to the one that runs: the rewrites below, one file each, in this order.
PlanPtr Optimize(const PlanPtr& plan, Emit emit);

// For final rows, tells every operator to skip the changes in between, which makes the whole plan append-only.
PlanPtr ChooseEmit(const PlanPtr& plan, Emit emit);
// Joins neighbouring maps, so that a filter runs before the expressions of the rows that it drops.
PlanPtr MergeMaps(const PlanPtr& plan);
// Moves a window into the aggregate above it, which then adds each row to one slice.
PlanPtr FuseWindows(const PlanPtr& plan);
// Drops the columns that nothing reads, down to the scan, so that they are never decoded.
PlanPtr PruneColumns(const PlanPtr& plan);

}  // namespace tailrace
