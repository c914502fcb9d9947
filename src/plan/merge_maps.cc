#include <algorithm>

#include "plan/optimize.h"

namespace tailrace {
namespace {

size_t LargestExpr(const MapNode& map) {
  size_t largest = map.filter ? map.filter->nodes : 1;
  for (const ExprPtr& output : map.outputs) largest = std::max(largest, output->nodes);
  return largest;
}

// Names matter only at the top, and to EXPLAIN.
PlanPtr WithoutIdentity(const PlanPtr& plan) {
  const auto* map = plan->As<MapNode>();
  if (map == nullptr || map->filter || map->outputs.size() != plan->Input()->columns.size()) return plan;
  for (size_t i = 0; i < map->outputs.size(); ++i) {
    if (!map->outputs[i]->IsColumn() || map->outputs[i]->column != i) return plan;
  }
  return plan->Input();
}

PlanPtr Merged(const PlanPtr& plan) {
  // Substitution multiplies sizes, so a tower of views could otherwise grow an expression without end.
  constexpr size_t kMaxMergedNodes = 4000;
  if (plan->As<JoinNode>() != nullptr || plan->As<AsOfNode>() != nullptr) {
    Plans inputs = {WithoutIdentity(plan->inputs[kLeftSide]), WithoutIdentity(plan->inputs[kRightSide])};
    return inputs == plan->inputs ? plan : MakePlan(plan->node, std::move(inputs));
  }
  const auto* outer = plan->As<MapNode>();
  const auto* inner = outer != nullptr ? plan->Input()->As<MapNode>() : nullptr;
  if (inner == nullptr || LargestExpr(*outer) * LargestExpr(*inner) > kMaxMergedNodes ||
      AnyExpression(*plan->Input(), &Expr::is_volatile)) {
    return plan;
  }
  MapNode merged{inner->filter, {}, outer->names};
  if (outer->filter) {
    const ExprPtr filter = Substitute(outer->filter, inner->outputs);
    merged.filter = inner->filter ? MakeLogical(Expr::Kind::kAnd, {inner->filter, filter}) : filter;
  }
  for (const ExprPtr& output : outer->outputs) merged.outputs.push_back(Substitute(output, inner->outputs));
  return MakePlan(std::move(merged), plan->Input()->Input());
}

}  // namespace

PlanPtr MergeMaps(const PlanPtr& plan) { return Transform(plan, Merged); }

}  // namespace tailrace
