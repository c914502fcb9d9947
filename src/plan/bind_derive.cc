// ISTREAM, DSTREAM and RSTREAM. The query under them runs by instants, and each of its streams gets a bracket.

#include <algorithm>

#include "plan/clock_region.h"
#include "plan/query_binder.h"

namespace tailrace {
namespace {

PlanPtr AllRowsSoFar(const TimedRows& timed, size_t columns) {
  return Project(MakePlan(BracketNode{.time = timed.time, .by_instant = true}, timed.rows), ColumnRange(0, columns));
}

// With the time of a bracket or of a bare stream, if it has one of that kind.
PlanPtr OnInstants(const PlanPtr& edge, bool wall_clock) {
  if (const auto* written = edge->As<BracketNode>()) {
    BracketNode bracket = *written;
    bracket.by_instant = true;
    return GoesByWallClock(edge) == wall_clock ? MakePlan(bracket, edge->inputs) : edge;
  }
  const std::optional<TimedRows> timed = IsBareStream(*edge) ? WithEventTime(edge) : std::nullopt;
  const bool fits = timed && timed->rows->columns[timed->time].time.wall_clock == wall_clock;
  return fits ? AllRowsSoFar(*timed, edge->columns.size()) : edge;
}

Plans BracketsWithInstants(const PlanPtr& relation) {
  Plans brackets = EdgeOfRegion(relation);
  std::erase_if(brackets, [](const PlanPtr& node) { return !node->by_instant; });
  return brackets;
}

void CheckNoVolatileCall(const Plan& relation) {
  for (const Plan* node : NodesOf(relation)) {
    if (!node->by_instant || node->append_only || !AnyExpression(*node, &Expr::is_volatile)) continue;
    throw Error(sqlstate::kNotSupported, "a volatile function is not allowed above a window in brackets")
        .WithHint("A row that leaves would not match itself. Call it in a subquery, and put the bracket on that.");
  }
}

// For a relation that has the `instant` of an earlier stream operator among its columns.
PlanPtr WithoutColumnNamedInstant(const PlanPtr& relation) {
  MapNode map = IdentityMap(relation->columns);
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::any_of(map.names, [&](const std::string& other) { return EqualsIgnoringCase(name, other); });
  };
  if (!is_taken("instant")) return relation;
  int number = 1;
  for (std::string& name : map.names) {
    if (!EqualsIgnoringCase(name, "instant")) continue;
    while (is_taken(fmt::format("instant_{}", number))) ++number;
    name = fmt::format("instant_{}", number);
  }
  return MakePlan(std::move(map), relation);
}

// A window's pulses come from its stream and not from the window, so that a filter can still sink below that.
void AddPulses(const Plans& brackets, DeriveNode& node, Plans& inputs) {
  std::vector<std::pair<PlanPtr, BracketNode>> added;
  for (const PlanPtr& window : brackets) {
    BracketNode pulses = *window->As<BracketNode>();
    pulses.pulses = true;
    pulses.bracket = {pulses.bracket.in_rows && pulses.bracket.slide, std::nullopt, pulses.bracket.slide};
    if (std::ranges::count(added, std::pair(window->Input(), pulses)) > 0) continue;
    added.emplace_back(window->Input(), pulses);
    node.periods.push_back(pulses.bracket.in_rows ? std::nullopt : pulses.bracket.slide);
    inputs.push_back(MakePlan(pulses, window->inputs));
  }
}

}  // namespace

PlanPtr QueryBinder::BindDerivedStream(const ast::DerivedStream& stream) {
  try {
    PlanPtr relation = BindInside(*stream.query, nullptr).Rows();
    relation = ReplaceEdge(relation, [](const PlanPtr& edge) { return OnInstants(edge, /*wall_clock=*/false); });

    // Beside an event time, all that has none is like a table. So is a file beside anything that has a time.
    if (!relation->by_instant) {
      relation = ReplaceEdge(relation, [](const PlanPtr& edge) { return OnInstants(edge, /*wall_clock=*/true); });
      const auto is_open = [](const PlanPtr& edge) { return IsBareStream(*edge) && edge->lifetime == Lifetime::kOpen; };
      const bool has_time = relation->by_instant || std::ranges::any_of(EdgeOfRegion(relation), is_open);
      relation = ReplaceEdge(relation, [&](const PlanPtr& edge) {
        const bool is_timed = has_time ? is_open(edge) : IsBareStream(*edge);
        return is_timed ? AllRowsSoFar(TimeRows(edge), edge->columns.size()) : edge;
      });
    }

    const Plans brackets = BracketsWithInstants(relation);
    if (brackets.empty()) {
      throw Error(sqlstate::kBadDefinition, "{} needs a query over a stream, but this one has no time",
                  NameOf(stream.kind))
          .WithHint(
              "Read a stream in it, as in FROM s [RANGE 1 MINUTE]. A VIEW passes its streams' time on, but a table or "
              "a materialized view that can change has none: SUBSCRIBE shows their changes.");
    }
    DeriveNode node{stream.kind, InstantType(brackets)};
    CheckNoVolatileCall(*relation);
    Plans inputs = {WithoutColumnNamedInstant(relation)};
    if (stream.kind == StreamOperator::kRstream) AddPulses(brackets, node, inputs);
    return MakePlan(std::move(node), std::move(inputs));
  } catch (const Error& error) {
    throw error.At(error.offset.value_or(stream.offset));
  }
}

}  // namespace tailrace
