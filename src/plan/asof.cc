#include "plan/asof.h"

#include <utility>

#include "plan/late_rows.h"

namespace tailrace {
namespace {

bool Advances(const Plan& input, size_t time) {
  return input.columns[time].time.advances && input.lifetime != Lifetime::kFixed;
}

// Whether its rows are final by the time that a watermark has passed them, as those of windows are.
bool Settles(const Plan& input, size_t time) {
  return input.append_only || (Advances(input, time) && input.columns[time].time.IsBounded());
}

}  // namespace

PlanPtr PlanAsOf(AsOfNode node, PlanPtr left, PlanPtr right) {
  if (Advances(*right, node.times[kRightSide])) {
    node.final = Settles(*left, node.times[kLeftSide]) && Settles(*right, node.times[kRightSide]);
  } else {
    node.final = left->append_only && right->append_only && right->lifetime != Lifetime::kOpen;
  }
  Plans inputs = {std::move(left), std::move(right)};
  for (const size_t side : {kLeftSide, kRightSide}) {
    const bool is_timed = inputs[side]->columns[node.times[side]].time.IsEventTime();
    if (node.final && is_timed && inputs[kRightSide]->lifetime != Lifetime::kFixed)
      inputs[side] = WithoutLateRows(inputs[side]);
  }
  return MakePlan(std::move(node), std::move(inputs));
}

std::optional<size_t> AsOfWatermark(const Plan& asof, size_t side) {
  const Plan& input = *asof.inputs[side];
  const size_t time = asof.As<AsOfNode>()->times[side];
  return Advances(input, time) && input.columns[time].time.IsBounded() ? std::optional(time) : std::nullopt;
}

std::vector<size_t*> ColumnReferences(AsOfNode& node, size_t side) {
  std::vector<size_t*> all = {&node.times[side]};
  for (JoinKey& key : node.keys) all.push_back(&key.columns[side]);
  if (side == kLeftSide) return all;
  for (SortKey& tie : node.ties) all.push_back(&tie.column);
  if (node.deleted) all.push_back(&*node.deleted);
  return all;
}

}  // namespace tailrace
