#include "plan/finality.h"
#include "plan/late_rows.h"
#include "plan/optimize.h"

namespace tailrace {
namespace {

void RequireTime(KernelCall& call) {
  for (const uint32_t row : call.rows) {
    call.row = row;
    if (call.args[0].IsNull(row)) throw Error(sqlstate::kNullNotAllowed, "the event time of a window's row is NULL");
    call.result.Set(row, true);
  }
}

// A source has seen to it that its own event time is never NULL. Any other column is checked here.
PlanPtr WithUsableTime(const PlanPtr& input, size_t time) {
  const PlanColumn& column = input->columns[time];
  if (column.time.order == TimeInfo::Order::kEventTime) return WithoutLateRows(input);
  if (column.time.IsBounded()) return input;
  MapNode check = IdentityMap(input->columns);
  check.filter = MakeExpr({.kind = Expr::Kind::kCall,
                           .type = TypeId::kBoolean,
                           .args = {check.outputs[time]},
                           .name = "require_time",
                           .kernel = RequireTime,
                           .strict = false});
  return MakePlan(std::move(check), input);
}

// A sort of rows that are all there needs no watermark.
std::span<const SortKey> OrderOf(const Plan& plan) {
  if (const auto* top = plan.As<TopNode>()) return top->ordering.order;
  if (const auto* over = plan.As<OverNode>()) return over->ordering.order;
  if (const auto* sort = plan.As<SortNode>(); sort != nullptr && plan.lifetime != Lifetime::kFixed) return sort->keys;
  return {};
}

PlanPtr OnTime(const PlanPtr& plan) {
  if (const auto* window = plan->As<WindowNode>())
    return MakePlan(*window, WithUsableTime(plan->Input(), window->window.time));
  const std::span<const SortKey> order = OrderOf(*plan);
  if (order.empty() || order[0].descending || !plan->Input()->columns[order[0].column].time.IsEventTime()) return plan;
  return MakePlan(plan->node, WithoutLateRows(plan->Input()));
}

}  // namespace

PlanPtr RelyOnEventTime(const PlanPtr& plan) { return Transform(plan, OnTime); }

}  // namespace tailrace
