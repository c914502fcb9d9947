#include "plan/optimize.h"

namespace tailrace {

PlanPtr Optimize(const PlanPtr& plan, Emit emit) {
  return PruneColumns(MergeMaps(FuseWindows(MergeMaps(ChooseEmit(plan, emit)))));
}

}  // namespace tailrace
