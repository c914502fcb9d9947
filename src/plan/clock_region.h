#pragma once

#include <functional>
#include <vector>

#include "plan/plan.h"

// The nodes that go by one clock: from a stream operator, or from the top of a query, down to brackets and to what has
// none.
namespace tailrace {

// The brackets and the other nodes at the lower edge, each once.
std::vector<PlanPtr> EdgeOfRegion(const PlanPtr& top);
// Rebuilds the region on what `change` gives for each of those.
PlanPtr ReplaceEdge(const PlanPtr& top, const std::function<PlanPtr(const PlanPtr&)>& change);

// Whether a node at the edge is a stream without a bracket.
bool IsBareStream(const Plan& edge);
// The type of the instants. Throws if the brackets' times cannot be compared.
Type InstantType(std::span<const PlanPtr> edge);

}  // namespace tailrace
