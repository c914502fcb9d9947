#include "plan/need_of_time.h"

#include <algorithm>

#include "plan/node_kinds.h"

namespace tailrace {
namespace {

bool HasTimeColumn(const PlanPtr& node) {
  return std::ranges::any_of(node->columns,
                             [](const PlanColumn& column) { return column.time.order != TimeInfo::Order::kNone; });
}

bool NodeActsOnTime(const Plan* node) {
  if (node->by_instant) return true;
  if (node->inputs.empty()) return false;
  // Under changes, even these hold the errors of their rows until a watermark makes them final.
  if (IsOneOf<MapNode, ExpandNode, UnionNode, LimitNode, NumberNode>(*node) && node->append_only) return false;
  return !IsOneOf<MapNode, ExpandNode, UnionNode, RepeatNode, AggregateNode, JoinNode, TopNode, OverNode, SortNode,
                  FinalizeNode>(*node) ||
         std::ranges::any_of(node->inputs, HasTimeColumn);
}

}  // namespace

bool ActsOnTime(const Plan& plan) { return std::ranges::any_of(NodesOf(plan), NodeActsOnTime); }

}  // namespace tailrace
