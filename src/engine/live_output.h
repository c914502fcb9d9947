#pragma once

#include <memory>
#include <vector>

#include "engine/client.h"
#include "engine/dataflow.h"

// A SELECT whose rows only the end makes final, as a table that redraws itself.
namespace tailrace {

struct LivePlan {
  PlanPtr changes;  // The query's columns, and then any that only its order needs.
  std::vector<SortKey> order;
};

// For `clock`, see Optimize.
LivePlan PlanLive(const PlanPtr& bound, const PlanPtr& clock);

// It shows the first `columns` columns.
std::shared_ptr<Output> MakeLiveOutput(const LivePlan& plan, size_t columns, std::unique_ptr<LiveWriter> writer);

}  // namespace tailrace
