#pragma once

#include <optional>
#include <vector>

#include "operators/rules/rule_lane.h"

namespace tailrace {

// Shares firings out among threads. A definition that only reads its histories can run anywhere. One that changes them,
// by consuming, sliding a total or feeding a rule, goes by the key of those, if the terminator settles that key and
// they all have the same. Otherwise it stays on one thread.
class LaneChoice {
 public:
  explicit LaneChoice(const RuleSet& rules);

  // The firings of each lane.
  std::vector<RowList> Share(const Firings& firings, size_t lanes, Parallel& workers) const;

 private:
  // Over the columns of the terminator's source. Absent if any lane will do, and empty for the first lane.
  std::vector<std::optional<Exprs>> keys_;
};

}  // namespace tailrace
