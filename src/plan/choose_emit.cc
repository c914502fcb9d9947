#include "plan/optimize.h"

namespace tailrace {
namespace {

PlanPtr FinalRows(const PlanPtr& plan) {
  if (!plan->input) return plan->append_only ? plan : MakePlan(FinalizeNode(), plan);
  PlanNode node = plan->node;
  if (auto* aggregate = std::get_if<AggregateNode>(&node)) aggregate->final = true;
  if (auto* window = std::get_if<WindowNode>(&node)) window->final = true;
  return MakePlan(std::move(node), FinalRows(plan->input));
}

bool IsSorted(const Plan& plan) {
  return plan.As<SortNode>() != nullptr || (plan.As<MapNode>() != nullptr && IsSorted(*plan.input));
}

PlanPtr Changes(const PlanPtr& plan) {
  if (!plan->input) return plan;
  if (plan->As<SortNode>() != nullptr) return Changes(plan->input);  // A relation has no order.
  if (plan->As<LimitNode>() != nullptr && (!plan->append_only || IsSorted(*plan->input))) {
    throw Error(sqlstate::kNotSupported, "LIMIT and OFFSET on a result that changes are not supported yet")
        .WithHint("Add EMIT FINAL, or put them in the SELECT that reads the view.");
  }
  return MakePlan(plan->node, Changes(plan->input));
}

}  // namespace

PlanPtr ChooseEmit(const PlanPtr& plan, Emit emit) {
  return emit == Emit::kFinalRows ? FinalRows(plan) : Changes(plan);
}

}  // namespace tailrace
