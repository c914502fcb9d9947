#include "operators/join_rules.h"

#include <algorithm>

namespace tailrace {

Plan PairsOf(const Plan& join) {
  Plan pairs;
  for (const PlanPtr& input : join.inputs) {
    for (const PlanColumn& column : input->columns) pairs.columns.push_back({column.name, column.type});
  }
  pairs.append_only = join.append_only;
  pairs.by_instant = join.by_instant;
  return pairs;
}

// A row can still come out if it has yet to arrive, or is stored.
Progress JoinProgress(const Plan& join, std::span<const JoinSide, 2> sides, const Progress& left,
                      const Progress& right) {
  // All nodes with instants end together.
  const bool ends_with_left = join.As<JoinNode>()->lookup && !join.inputs[kRightSide]->by_instant;
  Progress out{.ended = left.ended && (right.ended || ends_with_left)};
  for (const size_t side : {kLeftSide, kRightSide}) {
    for (size_t i = 0; i < join.inputs[side]->columns.size(); ++i) {
      out.watermarks.push_back(std::min((side == kLeftSide ? left : right).Of(i), sides[side].LeastStored(i)));
    }
  }
  out.watermarks.resize(join.columns.size(), kDawn);
  return out;
}

}  // namespace tailrace
