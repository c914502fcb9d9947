#include "plan/late_rows.h"

namespace tailrace {

PlanPtr WithoutLateRows(const PlanPtr& plan) {
  if (plan->input) return MakePlan(plan->node, WithoutLateRows(plan->input));
  ScanNode scan = std::get<ScanNode>(plan->node);
  scan.on_time = true;
  return MakePlan(std::move(scan));
}

PlanPtr WithLateMark(const PlanPtr& plan) {
  if (!plan->input) {
    ScanNode scan = std::get<ScanNode>(plan->node);
    scan.columns.push_back(scan.relation->columns.size());
    return MakePlan(std::move(scan));
  }
  const PlanPtr input = WithLateMark(plan->input);
  MapNode map = std::get<MapNode>(plan->node);
  map.outputs.push_back(MakeColumnRef(input->columns.size() - 1, TypeId::kBoolean));
  map.names.push_back(input->columns.back().name);
  return MakePlan(std::move(map), input);
}

}  // namespace tailrace
