#pragma once

#include <span>

#include "plan/predicates.h"

// Planning a join once its conditions are known.
namespace tailrace {

// Sorts the conditions into keys, bounds and the rest. It has the columns that a plain JoinNode would have.
PlanPtr PlanJoin(JoinNode join, PlanPtr left, PlanPtr right, const Exprs& conditions);

// The inner join of all inputs, with their columns in the order given. The conditions are over those, and each reads
// several inputs. It has a cross product only where no condition links two groups of inputs.
PlanPtr OrderJoins(const Plans& inputs, const Exprs& conditions);

}  // namespace tailrace
