#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "plan/signature.h"

namespace tailrace {
namespace {

// From the leaves up, so that equal inputs are one already and can be told by their addresses.
PlanPtr MergeWhere(const PlanPtr& plan, const std::function<bool(const Plan&)>& may_merge) {
  std::unordered_map<NodeSignature, PlanPtr, NodeSignatureHash> known;
  std::unordered_map<const Plan*, PlanPtr> merged;
  for (const Plan* node : NodesOf(*plan)) {
    Plans inputs;
    std::vector<const void*> reads;
    for (const PlanPtr& input : node->inputs) reads.push_back(inputs.emplace_back(merged.at(input.get())).get());
    PlanPtr own;
    PlanPtr& first = may_merge(*node) ? known[SignatureOf(*node, reads)] : own;
    if (!first) first = inputs == node->inputs ? node->shared_from_this() : MakePlan(node->node, std::move(inputs));
    merged[node] = first;
  }
  return merged.at(plan.get());
}

bool OnlyPassesRows(const Plan& node) {
  const auto* map = node.As<MapNode>();
  if (map == nullptr) return node.As<ScanNode>() != nullptr;
  return IsRepeatable(node) && std::ranges::all_of(map->outputs, &Expr::IsColumn);
}

}  // namespace

PlanPtr MergeEqualNodes(const PlanPtr& plan) {
  if (plan->depth <= 2) return plan;  // Equal leaves alone are not worth it.
  // The result has to keep its names, and nothing in it can equal it.
  const PlanPtr merged = MergeWhere(plan, [&](const Plan& node) {
    return &node != plan.get() && IsRepeatable(node) && node.As<LoopInputNode>() == nullptr;
  });
  const std::vector<std::string> names = NamesOf(plan->columns);
  if (NamesOf(merged->columns) == names) return merged;
  MapNode rename = IdentityMap(merged->columns);
  rename.names = names;
  return MakePlan(std::move(rename), merged);
}

PlanPtr MergeTimelines(const PlanPtr& plan) {
  std::unordered_set<const Plan*> parts;
  for (const Plan* node : NodesOf(*plan)) {
    if (node->As<BracketNode>() == nullptr) continue;
    for (const Plan* below = node->Input().get(); OnlyPassesRows(*below); below = below->Input().get()) {
      if (!parts.insert(below).second || below->inputs.empty()) break;
    }
  }
  return parts.empty() ? plan : MergeWhere(plan, [&](const Plan& node) { return parts.contains(&node); });
}

}  // namespace tailrace
