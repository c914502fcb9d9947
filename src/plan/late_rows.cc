#include "plan/late_rows.h"

#include <unordered_map>

namespace tailrace {
namespace {

using Done = std::unordered_map<const Plan*, PlanPtr>;

// How many of its first inputs a node's event time comes from.
size_t TimedInputs(const Plan& plan) { return plan.As<UnionNode>() != nullptr ? plan.inputs.size() : 1; }

PlanPtr DropLate(const PlanPtr& plan, Done& done) {
  if (!plan->HasEventTime()) return plan;
  PlanPtr& result = done[plan.get()];
  if (result) return result;
  PlanNode node = plan->node;
  Plans inputs = plan->inputs;
  if (auto* scan = std::get_if<ScanNode>(&node)) {
    scan->on_time = true;
  } else {
    for (size_t i = 0; i < TimedInputs(*plan); ++i) inputs[i] = DropLate(inputs[i], done);
  }
  return result = MakePlan(std::move(node), std::move(inputs));
}

PlanPtr MarkLate(PlanPtr plan, Done& done) {
  if (!plan->HasEventTime()) {
    Materialize(plan, MakeConstant(Column::Of(TypeId::kBoolean, false)));
    return plan;
  }
  PlanPtr& result = done[plan.get()];
  if (result) return result;
  PlanNode node = plan->node;
  if (auto* scan = std::get_if<ScanNode>(&node)) {
    scan->columns.push_back(scan->relation->columns.size());
    return result = MakePlan(std::move(node));
  }
  Plans inputs = plan->inputs;
  for (size_t i = 0; i < TimedInputs(*plan); ++i) inputs[i] = MarkLate(inputs[i], done);
  const size_t mark = plan->Input()->columns.size();
  if (auto* map = std::get_if<MapNode>(&node)) {
    map->outputs.push_back(MakeColumnRef(mark, TypeId::kBoolean));
    map->names.emplace_back("late");
    return result = MakePlan(std::move(node), std::move(inputs));
  }
  // The mark comes out in the middle, before a join's right side or the columns that the node adds.
  for (ExprPtr* expr : Expressions(node)) {
    *expr = Rewrite(*expr, [&](const ExprPtr& part) {
      return part->IsColumn() && part->column >= mark ? MakeColumnRef(part->column + 1, part->type) : nullptr;
    });
  }
  ColumnList order = ColumnRange(0, plan->columns.size() + 1);
  std::erase(order, mark);
  order.push_back(mark);
  return result = Project(MakePlan(std::move(node), std::move(inputs)), order);
}

}  // namespace

PlanPtr WithoutLateRows(const PlanPtr& plan) {
  Done done;
  return DropLate(plan, done);
}

PlanPtr WithLateMark(const PlanPtr& plan) {
  Done done;
  return MarkLate(plan, done);
}

}  // namespace tailrace
