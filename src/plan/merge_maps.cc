#include <algorithm>

#include "plan/optimize.h"

namespace tailrace {
namespace {

size_t LargestExpr(const MapNode& map) {
  size_t largest = map.filter ? map.filter->nodes : 1;
  for (const ExprPtr& output : map.outputs) largest = std::max(largest, output->nodes);
  return largest;
}

}  // namespace

PlanPtr MergeMaps(const PlanPtr& plan) {
  // Substitution multiplies sizes, so a tower of views could otherwise grow an expression without end.
  constexpr size_t kMaxMergedNodes = 4000;
  if (!plan->input) return plan;
  const PlanPtr input = MergeMaps(plan->input);
  const auto* outer = plan->As<MapNode>();
  const auto* inner = input->As<MapNode>();
  if (outer == nullptr || inner == nullptr || LargestExpr(*outer) * LargestExpr(*inner) > kMaxMergedNodes) {
    return MakePlan(plan->node, input);
  }
  MapNode merged{inner->filter, {}, outer->names};
  if (outer->filter) {
    const ExprPtr filter = Substitute(outer->filter, inner->outputs);
    merged.filter = inner->filter ? MakeLogical(Expr::Kind::kAnd, {inner->filter, filter}) : filter;
  }
  for (const ExprPtr& output : outer->outputs) merged.outputs.push_back(Substitute(output, inner->outputs));
  return MakePlan(std::move(merged), input->input);
}

}  // namespace tailrace
