// What brackets and rules ask of their input: that it is a stream, and when each of its rows happens.

#include <algorithm>

#include "plan/optimize.h"
#include "plan/query_binder.h"

namespace tailrace {
namespace {

bool AnyPart(const Plan& plan, const std::function<bool(const Plan&)>& test) {
  return std::ranges::any_of(NodesOf(plan), [&](const Plan* node) { return test(*node); });
}

bool Mentions(const Plan& plan, Expr::Kind kind) {
  return AnyPart(
      plan, [&](const Plan& node) { return AnyExpression(node, [&](const Expr& expr) { return expr.kind == kind; }); });
}

}  // namespace

void CheckIsStream(const PlanPtr& rows, std::string_view reader, std::string_view hint_for_table) {
  if (!AnyPart(*rows, ScansStream)) {
    throw Error(sqlstate::kBadDefinition, "{} needs a stream, but this is a table", reader)
        .WithHint(std::string(hint_for_table));
  }
  if (Mentions(*rows, Expr::Kind::kParameter)) {
    throw Error(sqlstate::kNotSupported, "the stream of a window in brackets cannot use the columns of an outer query")
        .WithHint("Put the bracket on the stream itself, and the condition in the WHERE above it.");
  }
  const bool follows_clock = Mentions(*rows, Expr::Kind::kNow);
  if (!follows_clock && (rows->append_only || !Optimize(rows, Emit::kFinalRows)->waits_for_end ||
                         Optimize(rows, Emit::kChanges)->append_only)) {
    return;
  }
  throw Error(sqlstate::kBadDefinition, "{} needs a stream, but these rows can be taken back", reader)
      .WithHint(
          "ISTREAM(...) makes a stream of a query's new rows. A join stays a stream with ASOF JOIN or FOR SYSTEM_TIME "
          "AS OF, and a GROUP BY with TUMBLE, HOP or SESSION.");
}

TimedRows QueryBinder::TimeRows(const PlanPtr& stream, std::string_view reader) {
  if (std::optional<TimedRows> timed = WithEventTime(stream)) return *timed;
  for (const Plan* node : NodesOf(*stream)) {
    if (!ScansStream(*node)) continue;
    const Relation& relation = *node->As<ScanNode>()->relation;
    const std::optional<size_t> time = EventTimeOf(node->columns);
    if (!time && relation.ComesFromEventTime()) {
      throw Error(sqlstate::kBadDefinition, "\"{}\" does not store the event time of its rows", relation.name)
          .WithHint("Select the time in its query, or make it a plain VIEW.");
    }
    if (!time || node->columns[*time].time.wall_clock) continue;
    throw Error(sqlstate::kBadDefinition, "the event time of \"{}\" does not reach this {}", relation.name, reader)
        .WithHint(fmt::format(
            "Select \"{}\" in each view and subquery on the way. DISTINCT and a join without bounds in time lose it: "
            "put the brackets on their inputs, or ISTREAM(...) around them.",
            node->columns[*time].name));
  }
  return arrivals_.try_emplace(stream, WithArrivalTime(stream)).first->second;
}

}  // namespace tailrace
