// The brackets of a region move together, so each gets the region's clock as an input.

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "plan/clock_region.h"
#include "plan/event_time.h"
#include "plan/optimize.h"

namespace tailrace {
namespace {

bool HasBrackets(const Plan& plan) {
  return std::ranges::any_of(NodesOf(plan), [](const Plan* node) { return node->As<BracketNode>() != nullptr; });
}

class ClockWinder {
 public:
  PlanPtr Wind(const PlanPtr& top) {
    PlanPtr& wound = wound_[top.get()];
    if (wound) return wound;
    // RSTREAM's pulses belong to the region of its relation.
    const PlanPtr region = top->As<DeriveNode>() != nullptr ? MakePlan(UnionNode(), Bare(top->inputs)) : top;
    const Plans edge = EdgeOfRegion(region);
    InstantType(edge);
    Changed changed;
    for (const PlanPtr& node : edge) {
      if (node->As<BracketNode>() == nullptr) changed[node.get()] = WoundBelow(node);
    }
    for (const bool wall_clock : {true, false}) WindBrackets(edge, wall_clock, changed);
    const auto change = [&](const PlanPtr& node) { return changed.at(node.get()); };
    if (region == top) return wound = ReplaceEdge(top, change);
    Plans inputs;
    for (const PlanPtr& input : top->inputs) inputs.push_back(ReplaceEdge(input, change));
    return wound = MakePlan(top->node, std::move(inputs));
  }

 private:
  using Changed = std::unordered_map<const Plan*, PlanPtr>;

  static Plans Bare(Plans plans) {
    for (PlanPtr& plan : plans) plan = Project(plan, {});
    return plans;
  }

  // What a bracket reads.
  PlanPtr RowsOf(const Plan& bracket) {
    const BracketNode& node = *bracket.As<BracketNode>();
    PlanPtr rows = Wind(bracket.Input());
    if (node.PassesRowsAtOnce()) return rows;
    PlanPtr& timeline = timelines_[{rows.get(), node.time}];
    return timeline ? timeline : timeline = MakePlan(TimelineNode{node.time}, rows);
  }

  // Puts those of one kind on a clock. Instants start only when all else that ends has ended.
  void WindBrackets(const Plans& edge, bool wall_clock, Changed& changed) {
    Plans brackets = edge;
    std::erase_if(brackets, [&](const PlanPtr& node) {
      return node->As<BracketNode>() == nullptr || GoesByWallClock(node) != wall_clock;
    });
    if (brackets.empty()) return;
    Plans inputs;
    std::set<std::pair<PlanPtr, size_t>> times;
    for (const PlanPtr& node : brackets) {
      const std::pair time(RowsOf(*node), node->As<BracketNode>()->time);
      if (times.insert(time).second) inputs.push_back(Project(time.first, {&time.second, 1}));
    }
    for (const PlanPtr& node : std::ranges::any_of(brackets, &Plan::by_instant) ? edge : Plans()) {
      const bool ends = node->lifetime == Lifetime::kLoaded || node->lifetime == Lifetime::kBounded;
      if (ends && changed.contains(node.get())) inputs.push_back(Project(changed[node.get()], {}));
    }
    const PlanPtr clock = MakePlan(EventClockNode(), std::move(inputs));
    for (const PlanPtr& node : brackets) changed[node.get()] = MakePlan(node->node, {RowsOf(*node), clock});
  }

  PlanPtr WoundBelow(const PlanPtr& edge) {
    if (edge->As<DeriveNode>() != nullptr) return Wind(edge);
    Plans inputs;
    for (const PlanPtr& input : edge->inputs) inputs.push_back(Wind(input));
    return inputs == edge->inputs ? edge : MakePlan(edge->node, std::move(inputs));
  }

  std::unordered_map<const Plan*, PlanPtr> wound_;
  std::map<std::pair<const Plan*, size_t>, PlanPtr> timelines_;
};

}  // namespace

PlanPtr CloseBareStreams(const PlanPtr& plan) {
  if (!HasBrackets(*plan)) return plan;
  Plans edge = EdgeOfRegion(plan);
  const auto has_range = [](const PlanPtr& node) {
    const auto* bracket = node->As<BracketNode>();
    return bracket != nullptr && !bracket->bracket.in_rows && !bracket->PassesRowsAtOnce() && !GoesByWallClock(node);
  };
  if (std::ranges::none_of(edge, has_range)) return plan;
  const bool counts = InstantType(edge).IsInteger();
  return ReplaceEdge(plan, [&](const PlanPtr& node) {
    const std::optional<TimedRows> timed = IsBareStream(*node) ? WithEventTime(node) : std::nullopt;
    if (!timed) return node;
    const PlanColumn& time = timed->rows->columns[timed->time];
    if (time.type.IsInteger() != counts || time.time.wall_clock) return node;
    return Project(MakePlan(BracketNode{.time = timed->time}, timed->rows), ColumnRange(0, node->columns.size()));
  });
}

PlanPtr WindClocks(const PlanPtr& plan) { return HasBrackets(*plan) ? ClockWinder().Wind(plan) : plan; }

}  // namespace tailrace
