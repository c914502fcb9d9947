#include "plan/optimize.h"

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

PlanPtr Optimize(const PlanPtr& plan, Emit emit) {
  PlanPtr result = ChooseEmit(RelyOnEventTime(PushFilters(plan)), emit);
  for (const auto rewrite : {BreakTies, MergeMaps, FuseWindows, PruneColumns, MergeMaps}) result = rewrite(result);
  return UseIndexes(result);
}

}  // namespace tailrace
