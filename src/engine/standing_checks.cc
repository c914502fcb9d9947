#include "engine/standing_checks.h"

#include <algorithm>
#include <unordered_set>

#include "engine/stream.h"
#include "plan/state_notes.h"

namespace tailrace {
namespace {

bool IsPatternOutOfTime(const Plan* node) {
  return node->As<MatchNode>() != nullptr && node->waits_for_end && !node->Input()->waits_for_end;
}

// Names a stream that keeps the windows of a plan open. Empty if there is none.
std::string WhyWindowsStayOpen(const Plan& plan) {
  for (const Plan* node : NodesOf(plan)) {
    const auto* aggregate = node->As<AggregateNode>();
    if (node->As<WindowNode>() == nullptr && (aggregate == nullptr || !aggregate->window)) continue;
    const auto advances = [](const PlanColumn& column) { return column.time.advances; };
    if (std::ranges::any_of(node->columns, advances)) continue;
    for (const Stream* stream : StreamsOf(*node)) {
      if (stream->Definition().event_time || stream->lifetime != Lifetime::kOpen) continue;
      if (stream->Definition().is_anonymous) {
        return fmt::format(
            "Windows close only at the end, since \"{}\" has no event time: name it with the option "
            "event_time => 'column', as in read_file(path, event_time => 'ts'). ",
            stream->name);
      }
      return fmt::format("Windows close only at the end, since \"{}\" has no WATERMARK. ", stream->name);
    }
  }
  return {};
}

void CheckFinalRows(const Plan& plan, const Origins& origins, const std::string& name, Session& session) {
  if (!plan.waits_for_end || EndsByLimit(plan)) return;
  if (origins.table) {
    throw Error(sqlstate::kBadDefinition, "no row of {} can ever be final, since it reads a table that can change",
                name)
        .WithHint(
            "Use SUBSCRIBE, a materialized view or envelope = 'changes' to see the result change, or look the table "
            "up once for each row of a stream, with JOIN ... FOR SYSTEM_TIME AS OF PROCTIME().");
  }
  const bool is_pattern = std::ranges::any_of(NodesOf(plan), IsPatternOutOfTime);
  const std::string hint =
      is_pattern ? "A pattern waits for the end unless its ORDER BY starts with an event time, ascending: declare a "
                   "WATERMARK, or write read_file(path, event_time => 'column')."
                 : WhyWindowsStayOpen(plan) +
                       "Use SUBSCRIBE, a materialized view or envelope = 'changes' to see the result change, or "
                       "group by a window on a column that has a WATERMARK.";
  if (ExtentOf(origins) == Extent::kEndless) {
    throw Error(sqlstate::kBadDefinition, "no row of {} can ever be final, since its input never ends", name)
        .WithHint(hint);
  }
  if (ExtentOf(origins) == Extent::kPipe || (is_pattern && plan.lifetime == Lifetime::kOpen)) {
    session.Notice(fmt::format("{} gives no rows until its input ends. {}", name, hint));
  }
}

// A view has no instants: it shows the end of each step, so what an instant finds in it would depend on batches.
void CheckNoViewRunsAhead(const Plan& plan) {
  for (const Plan* node : NodesOf(plan)) {
    const auto* join = node->As<JoinNode>();
    if (!node->by_instant || node->inputs.size() < 2 || node->As<BracketNode>() != nullptr) continue;
    if (join != nullptr && join->lookup) continue;
    Origins untimed;
    for (const PlanPtr& input : node->inputs) {
      if (!input->by_instant) untimed.Add(OriginsOf(*input));
    }
    if (untimed.feeds.empty()) continue;
    Origins timed;
    for (const Plan* part : NodesOf(*node)) {
      if (part->As<BracketNode>() != nullptr) timed.Add(OriginsOf(*part->Input()));
    }
    for (const std::shared_ptr<Feed>& feed : untimed.feeds) {
      const auto is_same = [&](const std::shared_ptr<Feed>& other) { return &other->Stream() == &feed->Stream(); };
      if (!feed->Stream().event_time || std::ranges::none_of(timed.feeds, is_same)) continue;
      throw Error(
          sqlstate::kBadDefinition,
          "a stream operator cannot read both \"{0}\" and a materialized view of \"{0}\" that has no event time",
          feed->Stream().name)
          .WithHint("Such a view does not know what it held at each instant. Use a plain VIEW.");
    }
  }
}

}  // namespace

bool EndsByLimit(const Plan& plan) {
  std::unordered_set<const Plan*> ending;
  const auto ends = [&](const PlanPtr& input) {
    return input->lifetime != Lifetime::kOpen || ending.contains(input.get());
  };
  const auto is_limited = [&](const PlanPtr& input) { return ending.contains(input.get()); };
  for (const Plan* node : NodesOf(plan)) {
    const auto* limit = node->As<LimitNode>();
    const auto* top = node->As<TopNode>();
    const bool limits = (limit != nullptr && limit->count) ||
                        (top != nullptr && top->by_arrival && top->count && top->ordering.partition.empty());
    if ((limits && !node->waits_for_end) ||
        (std::ranges::any_of(node->inputs, is_limited) && std::ranges::all_of(node->inputs, ends))) {
      ending.insert(node);
    }
  }
  return ending.contains(&plan);
}

std::optional<Extent> ExtentOf(const Origins& origins) {
  std::optional<Extent> extent;
  for (const std::shared_ptr<Feed>& feed : origins.feeds) {
    if (feed->Stream().connector) extent = std::max(extent, std::optional(feed->Stream().extent));
  }
  return extent;
}

void CheckExpressions(const Plan& plan, bool ends) {
  for (const Plan* node : NodesOf(plan)) {
    if (!ends && AnyExpression(*node, [](const Expr& expr) { return expr.kind == Expr::Kind::kNow; })) {
      throw Error(sqlstate::kNotSupported, "in a query that keeps running, now() can only be compared in WHERE")
          .WithHint(
              "Compare it with a time of the row, as in ts > now() - INTERVAL '1' HOUR, joined to other conditions "
              "by AND. A column AS (PROCTIME()) of a stream is the time at which a row arrived.");
    }
    std::string_view function;
    const auto is_volatile_call = [&](const Expr& expr) {
      const auto is_volatile = [](const ExprPtr& arg) { return arg->is_volatile; };
      if (expr.is_volatile && std::ranges::none_of(expr.args, is_volatile)) function = expr.name;
      return !function.empty();
    };
    if (ends || !AnyExpression(*node, is_volatile_call)) continue;
    Error error(sqlstate::kNotSupported, "volatile function {}() is not allowed in a query that keeps running",
                function);
    error.detail = "It gives another value each time, so a row that is deleted or read again would not match itself.";
    throw error.WithHint("Store the value first, for example as the DEFAULT of a column.");
  }
}

void WarnOfGrowth(const Plan& plan, const Origins& origins, std::string_view name, Session& session) {
  if (EndsByLimit(plan)) return;
  const std::string warning = fmt::format("the state of {} can grow without bound", name);
  // Much that grows is meant to, and is no cause for a notice on a pipe. In a pattern it is mostly an oversight.
  for (const Plan* node : NodesOf(plan)) {
    if (node->As<MatchNode>() == nullptr || node->lifetime != Lifetime::kOpen || node->waits_for_end) continue;
    for (const StateNote& note : NotesOnState(*node)) {
      if (note.unbounded) return session.Notice(fmt::format("{}: its pattern keeps {}", warning, note.text));
    }
  }
  if (ExtentOf(origins) == Extent::kEndless && StateIsUnbounded(plan)) {
    session.Notice(warning + "; EXPLAIN shows where");
  }
}

void CheckStanding(const Plan& plan, const std::string& name, Session& session, bool ends) {
  CheckExpressions(plan, ends);
  CheckNoViewRunsAhead(plan);
  const Origins origins = OriginsOf(plan);
  CheckFinalRows(plan, origins, name, session);
  WarnOfGrowth(plan, origins, name, session);
}

}  // namespace tailrace
