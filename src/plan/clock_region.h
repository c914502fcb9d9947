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
// Whether it is a bracket that goes by arrival. Those have a clock of their own, since event time may be years away.
bool GoesByWallClock(const PlanPtr& edge);
// The type of the instants, which is that of event time if there is one. Throws if two cannot be compared.
Type InstantType(std::span<const PlanPtr> edge);

}  // namespace tailrace
