#pragma once

#include <optional>
#include <vector>

#include "plan/plan.h"

namespace tailrace {

// Decides from what is known of the inputs whether the join is final, and if so keeps late rows from it. It is called
// again once more is known.
PlanPtr PlanAsOf(AsOfNode node, PlanPtr left, PlanPtr right);

// The time of one side, if it has a watermark that moves before that input ends.
std::optional<size_t> AsOfWatermark(const Plan& asof, size_t side);

// Where the node names a column of that side.
std::vector<size_t*> ColumnReferences(AsOfNode& node, size_t side);

}  // namespace tailrace
