#pragma once

#include "plan/plan.h"

namespace tailrace {

// What the consumer of a plan wants to hear of.
enum class Emit : uint8_t { kChanges, kFinalRows };

// For a query that ends: it reads the present rows of tables and materialized views, and not their changes.
PlanPtr AsSnapshot(const PlanPtr& plan);

// From a bound plan to the one that runs: the rewrites below, one file each, in this order. Without a `clock`,
// the leaf that temporal filters read, now() is a constant.
PlanPtr Optimize(const PlanPtr& plan, Emit emit, const PlanPtr& clock = nullptr);
// Those from ChooseEmit on.
PlanPtr Lower(const PlanPtr& plan, Emit emit);

// Beside a bracket in time, gives each stream without one [RANGE UNBOUNDED], so that it moves the clock too.
PlanPtr CloseBareStreams(const PlanPtr& plan);
// Moves conditions toward the scans, puts joins in order and finds their keys, and turns a filter on a rank into a top.
PlanPtr PushFilters(const PlanPtr& plan);
// Turns comparisons with now() in filters into temporal filters.
PlanPtr FollowClock(const PlanPtr& plan, const PlanPtr& clock);
// Separates what a recursive term does in each round from what it reads.
PlanPtr CloseLoops(const PlanPtr& plan);
// For final rows, tells every operator to skip the changes in between, which makes the whole plan append-only.
PlanPtr ChooseEmit(const PlanPtr& plan, Emit emit);
// Settles the order among the peers of a ranking.
PlanPtr BreakTies(const PlanPtr& plan);
// Joins neighbouring maps, so that a filter runs before the expressions of the rows that it drops.
PlanPtr MergeMaps(const PlanPtr& plan);
// Moves a window into the aggregate above it, which then adds each row to one slice.
PlanPtr FuseWindows(const PlanPtr& plan);
// Likewise for a bracket with a time SLIDE. Over another, tells min and max that rows leave as they came.
PlanPtr FuseBrackets(const PlanPtr& plan);
// Drops the columns that nothing reads, down to the scans, so that they are never decoded or stored.
PlanPtr PruneColumns(const PlanPtr& plan);
// Puts each bracket on a timeline and a clock.
PlanPtr WindClocks(const PlanPtr& plan);
// Looks rows up where a filter on a snapshot gives constants for all columns of an index.
PlanPtr UseIndexes(const PlanPtr& plan);

// For a consumer that keeps the rows of such a plan: they need not wait to be put in order.
PlanPtr WithoutOrder(const PlanPtr& plan);

// A ranking of which only the first few places are wanted. It takes out the conditions on column `rank` that say no
// more.
std::optional<TopNode> AsTop(const OverNode& over, size_t rank, std::vector<ExprPtr>& conditions);
// ChooseEmit for a closed loop, on the inputs that have been chosen for it.
PlanPtr PlanRecursion(RecursiveNode node, Plans inputs, Emit emit);
// A limit, with the sort below it if there is one, as a ranking of `rows`.
PlanPtr LimitAsTop(const Plan& limit, const PlanPtr& rows);
// The input of a limit, or of the sort below it.
const PlanPtr& UnsortedInput(const Plan& limit);

}  // namespace tailrace
