#include "plan/event_time.h"

#include <algorithm>
#include <unordered_map>

#include "plan/finality.h"
#include "plan/late_rows.h"
#include "plan/optimize.h"
#include "plan/predicates.h"

namespace tailrace {
namespace {

// What a join makes of times, and which rows are final, shows only once the plan is optimized.
PlanPtr Planned(const PlanPtr& plan) { return plan->inputs.empty() ? plan : Optimize(plan, Emit::kFinalRows); }

// Adds a last column, with the event time that the maps at the top of a plan have dropped, also below unions and joins.
class TimeLifter {
 public:
  // Null if there is none.
  PlanPtr Lift(const PlanPtr& plan) {
    if (!lifted_.contains(plan.get())) lifted_.emplace(plan.get(), Widen(plan));
    return lifted_[plan.get()];
  }

 private:
  PlanPtr Widen(const PlanPtr& plan) {
    if (plan->As<MapNode>() == nullptr && plan->As<UnionNode>() == nullptr) {
      const std::optional<size_t> time = EventTimeOf(Planned(plan)->columns);
      if (!time) return plan->As<JoinNode>() != nullptr ? WidenJoin(*plan) : nullptr;
      ColumnList columns = ColumnRange(0, plan->columns.size());
      columns.push_back(*time);
      return Project(plan, columns);
    }
    Plans inputs;
    for (const PlanPtr& input : plan->inputs) {
      if (!inputs.emplace_back(Lift(input))) return nullptr;
      if (inputs.back()->columns.back().type != inputs[0]->columns.back().type) return nullptr;
    }
    PlanNode node = plan->node;
    if (auto* map = std::get_if<MapNode>(&node)) {
      const PlanColumns& below = inputs[0]->columns;
      map->outputs.push_back(MakeColumnRef(below.size() - 1, below.back().type));
      map->names.push_back(below.back().name);
    }
    return MakePlan(std::move(node), std::move(inputs));
  }

  // A lookup, or a join to what cannot change, keeps the time of its stream.
  PlanPtr WidenJoin(const Plan& plan) {
    for (const size_t side : {kLeftSide, kRightSide}) {
      JoinNode join = *plan.As<JoinNode>();
      Plans inputs = plan.inputs;
      if ((side == kRightSide && !join.GivesRight()) || !(inputs[side] = Lift(inputs[side]))) continue;
      const size_t time = side == kLeftSide ? plan.Input()->columns.size() : plan.columns.size();
      join.condition = ShiftColumns(join.condition, 1, time);
      ColumnList order = ColumnRange(0, plan.columns.size() + 1);
      std::erase(order, time);
      order.push_back(time);
      PlanPtr wider = Project(MakePlan(std::move(join), std::move(inputs)), order);
      if (EventTimeOf(Planned(wider)->columns)) return wider;
    }
    return nullptr;
  }

  std::unordered_map<const Plan*, PlanPtr> lifted_;
};

}  // namespace

std::optional<size_t> EventTimeOf(const PlanColumns& columns) {
  const auto declared = std::ranges::find_if(columns, [](const PlanColumn& one) { return one.time.IsEventTime(); });
  if (declared != columns.end()) return declared - columns.begin();
  const std::optional<size_t> closing = ClosingColumn(columns, columns.size());
  return closing && columns[*closing].time.advances ? closing : std::nullopt;
}

std::optional<TimedRows> WithEventTime(const PlanPtr& plan) {
  const PlanPtr planned = Planned(plan);
  if (const std::optional<size_t> time = EventTimeOf(planned->columns)) {
    return TimedRows{WithoutLateRows(plan), *time, planned->sequence};
  }
  const PlanPtr wider = TimeLifter().Lift(plan);
  if (!wider) return std::nullopt;
  return TimedRows{WithoutLateRows(wider), plan->columns.size(), planned->sequence};
}

TimedRows WithArrivalTime(const PlanPtr& plan) {
  return {MakePlan(ArrivalNode(), plan), plan->columns.size(), Sequence::kOfInput};
}

bool ScansStream(const Plan& node) {
  const auto* scan = node.As<ScanNode>();
  return scan != nullptr && !scan->relation->IsTable() && scan->relation->lifetime != Lifetime::kFixed;
}

}  // namespace tailrace
