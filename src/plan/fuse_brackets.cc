// What an aggregate can make of the bracket below it. Over a time SLIDE it keeps a group per slice in place of the
// rows. Over any other, it knows that rows leave in the order in which they came. And what it can make of ISTREAM or
// DSTREAM above it: those want only half of its changes.

#include <algorithm>

#include "functions/aggregate_families.h"
#include "plan/optimize.h"
#include "plan/predicates.h"

namespace tailrace {
namespace {

// The map moves below the bracket, where it sees each row as that arrives. A failure there cannot be taken back.
bool MaySlice(const BracketNode& window, const Plan& map) {
  const Bracket& bracket = window.bracket;
  if (bracket.in_rows || !bracket.size || !bracket.slide) return false;
  const bool all_rows_show = window.by_instant && *bracket.size >= *bracket.slide;
  return all_rows_show || !AnyExpression(map, [](const Expr& expr) { return !IsHarmless(expr); });
}

PlanPtr Sliced(AggregateNode aggregate, MapNode map, const Plan& window) {
  const BracketNode& node = *window.As<BracketNode>();
  const PlanColumn& time = window.Input()->columns[node.time];
  aggregate.sliced = {node.bracket, map.outputs.size(), node.by_instant};
  map.outputs.push_back(MakeColumnRef(node.time, time.type));
  map.names.push_back(time.name);
  const BracketNode all{.time = aggregate.sliced->time};
  return MakePlan(std::move(aggregate), MakePlan(all, MakePlan(std::move(map), window.Input())));
}

// Without instants a row enters when it arrives, which has to be in order of time.
bool IsQueue(const Plan& window) {
  const BracketNode& node = *window.As<BracketNode>();
  const Plan& rows = *window.Input();
  if (window.append_only) return false;
  return node.by_instant || (rows.columns[node.time].time.ascends && rows.sequence == Sequence::kOfInput);
}

PlanPtr WithBracketFused(const PlanPtr& plan) {
  const auto* aggregate = plan->As<AggregateNode>();
  if (aggregate == nullptr || aggregate->window) return plan;
  const auto* map = plan->Input()->As<MapNode>();
  const Plan& window = map != nullptr ? *plan->Input()->Input() : *plan->Input();
  if (window.As<BracketNode>() == nullptr) return plan;
  if (MaySlice(*window.As<BracketNode>(), *plan->Input())) {
    return Sliced(*aggregate, map != nullptr ? *map : IdentityMap(window.columns), window);
  }
  const auto is_extreme = [](const AggregateCall& call) { return FamilyOf(call.kind) == AggregateFamily::kExtremes; };
  if (!IsQueue(window) || std::ranges::none_of(aggregate->calls, is_extreme)) return plan;
  AggregateNode queued = *aggregate;
  queued.queued = true;
  return MakePlan(std::move(queued), plan->inputs);
}

// The changes of two groups never cancel, unless a map makes their rows equal.
PlanPtr WithOneSign(const PlanPtr& plan) {
  const auto* derive = plan->As<DeriveNode>();
  if (derive == nullptr || derive->kind == StreamOperator::kRstream) return plan;
  const auto* map = plan->Input()->As<MapNode>();
  const Plan& groups = map != nullptr ? *plan->Input()->Input() : *plan->Input();
  if (groups.As<AggregateNode>() == nullptr) return plan;
  std::vector<bool> kept(groups.columns.size(), map == nullptr);
  for (const ExprPtr& output : map != nullptr ? map->outputs : Exprs()) {
    if (output->IsColumn()) kept[output->column] = true;
  }
  if (std::ranges::count(kept, false) > 0) return plan;
  AggregateNode aggregate = *groups.As<AggregateNode>();
  aggregate.wanted_sign = derive->kind == StreamOperator::kIstream ? 1 : -1;
  const PlanPtr halved = MakePlan(std::move(aggregate), groups.inputs);
  return MakePlan(*derive, map != nullptr ? MakePlan(*map, halved) : halved);
}

}  // namespace

PlanPtr FuseBrackets(const PlanPtr& plan) {
  return Transform(plan, [](const PlanPtr& node) { return WithOneSign(WithBracketFused(node)); });
}

}  // namespace tailrace
