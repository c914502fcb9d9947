// A stream's rows go by event time and then by position, and other rows by their whole value.

#include <algorithm>

#include "plan/node_kinds.h"
#include "plan/optimize.h"

namespace tailrace {
namespace {

bool TellsPeersApart(const OverCall& call) {
  if (call.function == OverCall::Function::kAggregate) return call.frame.unit == Frame::Unit::kRows;
  return call.function == OverCall::Function::kRowNumber || call.function >= OverCall::Function::kNtile;
}

// Null if the result is the same in any order of the peers.
Ordering* OrderingWithTies(PlanNode& node) {
  if (auto* top = std::get_if<TopNode>(&node)) {
    return top->ranking == TopNode::Ranking::kRowNumber && !top->by_arrival ? &top->ordering : nullptr;
  }
  if (auto* match = std::get_if<MatchNode>(&node)) return &match->ordering;
  auto* over = std::get_if<OverNode>(&node);
  return over != nullptr && std::ranges::any_of(over->calls, TellsPeersApart) ? &over->ordering : nullptr;
}

// The ties of an ASOF join are among the right rows of one key and time.
PlanPtr WithOneMatch(const Plan& plan) {
  AsOfNode node = *plan.As<AsOfNode>();
  PlanPtr right = plan.inputs[kRightSide];
  const bool descending = !node.prefers_earlier;
  if (right->append_only && right->sequence == Sequence::kOfInput) {
    node.ties.push_back({right->columns.size(), descending, descending});
    right = MakePlan(NumberNode(), right);
  } else {
    ColumnList settled = {node.times[kRightSide]};
    for (const JoinKey& key : node.keys) settled.push_back(key.columns[kRightSide]);
    for (size_t i = 0; i < right->columns.size() && !right->IsUniqueOn(settled); ++i) {
      if (std::ranges::find(settled, i) != settled.end()) continue;
      node.ties.push_back({i, descending, descending});
      settled.push_back(i);
    }
  }
  return Project(MakePlan(std::move(node), {plan.inputs[kLeftSide], right}), ColumnRange(0, plan.columns.size()));
}

PlanPtr WithTiesBroken(const PlanPtr& plan) {
  if (plan->As<AsOfNode>() != nullptr) return WithOneMatch(*plan);
  if (!IsOneOf<TopNode, OverNode, MatchNode>(*plan)) return plan;
  PlanNode node = plan->node;
  Ordering* ordering = OrderingWithTies(node);
  if (ordering == nullptr) return plan;
  const PlanPtr& input = plan->Input();
  ColumnList settled = ordering->partition;
  for (const SortKey& key : ordering->order) settled.push_back(key.column);
  const auto add = [&](size_t column) {
    if (input->IsUniqueOn(settled) || std::ranges::find(settled, column) != settled.end()) return;
    ordering->ties.push_back({column});
    settled.push_back(column);
  };
  if (input->IsUniqueOn(settled)) return plan;
  const size_t width = input->columns.size();
  const bool is_stream = input->append_only && input->sequence == Sequence::kOfInput;
  for (size_t i = 0; i < width; ++i) {
    const TimeInfo& time = input->columns[i].time;
    if (!is_stream || (time.advances && time.bound == TimeInfo::Bound::kNone)) add(i);
  }
  // A pattern sorts its rows once, and keeps their order where they tie.
  if (!is_stream || IsOneOf<MatchNode>(*plan)) return MakePlan(std::move(node), input);
  ordering->ties.push_back({width});
  ColumnList without_position = ColumnRange(0, plan->columns.size() + 1);
  std::erase(without_position, width);
  return Project(MakePlan(std::move(node), MakePlan(NumberNode(), input)), without_position);
}

}  // namespace

PlanPtr BreakTies(const PlanPtr& plan) { return Transform(plan, WithTiesBroken); }

}  // namespace tailrace
