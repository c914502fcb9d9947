#include "plan/optimize.h"

#include "plan/signature.h"

namespace tailrace {

PlanPtr AsSnapshot(const PlanPtr& plan) {
  return Transform(plan, [](const PlanPtr& node) {
    const auto* scan = node->As<ScanNode>();
    if (scan == nullptr || !scan->relation->StoresRows()) return node;
    ScanNode snapshot = *scan;
    snapshot.snapshot = true;
    return MakePlan(std::move(snapshot));
  });
}

PlanPtr Optimize(const PlanPtr& plan, Emit emit, const PlanPtr& clock) {
  const PlanPtr pushed = PushFilters(CloseBareStreams(plan));
  return Lower(CloseLoops(clock ? FollowClock(pushed, clock) : pushed), emit);
}

PlanPtr Lower(const PlanPtr& plan, Emit emit) {
  PlanPtr result = ChooseEmit(plan, emit);
  for (const auto rewrite :
       {BreakTies, MergeMaps, FuseWindows, FuseBrackets, MergeTimelines, PruneColumns, MergeMaps, WindClocks})
    result = rewrite(result);
  return MergeEqualNodes(UseIndexes(result));
}

}  // namespace tailrace
