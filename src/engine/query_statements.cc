#include <algorithm>
#include <unordered_set>

#include "engine/analysis.h"
#include "engine/live_output.h"
#include "engine/session.h"
#include "engine/stream.h"
#include "plan/state_notes.h"

// SELECT and SUBSCRIBE.
namespace tailrace {
namespace {

constexpr std::string_view kQueryName = "the query";

// Whether a LIMIT will end it, however long its input goes on.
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

// The greatest among the connectors. Nothing if there are none.
std::optional<Extent> ExtentOf(const Origins& origins) {
  std::optional<Extent> extent;
  for (const std::shared_ptr<Feed>& feed : origins.feeds) {
    if (feed->Stream().connector) extent = std::max(extent, std::optional(feed->Stream().extent));
  }
  return extent;
}

bool AllEnd(const std::vector<Stream*>& streams) {
  return std::ranges::all_of(streams, [](const Stream* stream) { return stream->Definition().Ends(); });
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
  const std::string hint = WhyWindowsStayOpen(plan) +
                           "Use SUBSCRIBE, a materialized view or envelope = 'changes' to see the result change, or "
                           "group by a window on a column that has a WATERMARK.";
  if (ExtentOf(origins) == Extent::kEndless) {
    throw Error(sqlstate::kBadDefinition, "no row of {} can ever be final, since its input never ends", name)
        .WithHint(hint);
  }
  if (ExtentOf(origins) == Extent::kPipe) {
    session.client.Notice(fmt::format("{} gives no rows until its input ends. {}", name, hint));
  }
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

// Until it ends or is interrupted.
void RunInForeground(const Dataflow& query, Session& session) {
  const Origins& origins = query.GetOrigins();
  if (ExtentOf(origins) != Extent::kEndless) {
    session.scheduler.Drain(origins.feeds, &query);
    if (query.Finished()) return;
    session.client.Notice(
        "the query waits until Ctrl-C, and no statement can change its input meanwhile; a materialized view or a sink "
        "goes on at the prompt");
  }
  for (const std::shared_ptr<Feed>& feed : origins.feeds) StartFeed(*feed);
  session.scheduler.RunUntil([&] { return query.Finished(); });
}

void WarnOfGrowth(const Plan& plan, const Origins& origins, std::string_view name, Session& session) {
  if (ExtentOf(origins) == Extent::kEndless && StateIsUnbounded(plan) && !EndsByLimit(plan)) {
    session.client.Notice(fmt::format("the state of {} can grow without bound; EXPLAIN shows where", name));
  }
}

std::shared_ptr<Dataflow> RunStanding(const PlanPtr& plan, std::shared_ptr<Output> output, Session& session,
                                      bool shares, bool as_a_whole = false) {
  const std::string name(kQueryName);
  std::shared_ptr<Dataflow> query = shares ? session.scheduler.StartShared(name, plan, std::move(output))
                                           : session.scheduler.Start(name, plan, std::move(output), as_a_whole);
  const std::vector<std::shared_ptr<Feed>>& feeds = query->GetOrigins().feeds;
  const auto has_connector = [](const std::shared_ptr<Feed>& feed) { return feed->Stream().connector != nullptr; };
  query->SetForeground(session.runtime.options.outlives_errors);
  try {
    if (session.runtime.options.interactive) {
      RunInForeground(*query, session);
    } else if (ExtentOf(query->GetOrigins()) != Extent::kEndless) {
      session.scheduler.Drain(feeds, query.get());
    } else if (EndsByLimit(*plan) && std::ranges::all_of(feeds, has_connector)) {
      for (const std::shared_ptr<Feed>& feed : feeds) StartFeed(*feed);
      session.scheduler.RunUntil([&] { return query->Finished(); });
    }
    query->CheckNotSetAside();
  } catch (const Error&) {
    query->GetOutput().Release();
    throw;
  }
  query->SetForeground(false);
  if (!query->Finished() && !session.IsTest()) session.background_queries.push_back(query);
  return query;
}

// Runs a query as a table that redraws itself, if its plan for `final` rows would show nothing for as long as a live
// input lasts, and if the client can show one.
bool RunLive(const PlanPtr& bound, const Plan& final, bool ends, Session& session) {
  if (!final.waits_for_end || EndsByLimit(final)) return false;
  const Origins origins = OriginsOf(final);
  if (std::ranges::none_of(origins.feeds, [](const auto& feed) { return feed->Stream().IsLive(); })) return false;
  auto writer = session.client.OpenLiveResult(SchemaOf(final.columns), session.zone, session.workers);
  if (!writer) return false;
  LivePlan live;
  try {
    live = ends ? PlanLive(AsSnapshot(bound), nullptr) : PlanLive(bound, session.scheduler.ScanClock());
  } catch (const Error&) {
    return false;  // Some queries can give only final rows.
  }
  CheckExpressions(*live.changes, ends);
  WarnOfGrowth(final, origins, kQueryName, session);
  RunStanding(live.changes, MakeLiveOutput(live, final.columns.size(), std::move(writer)), session, /*shares=*/!ends);
  return true;
}

// Brings the stored relations that a query reads up to date with the inputs that end.
void DrainViews(const Plan& bound, Session& session) {
  Origins origins;
  for (const Plan* node : NodesOf(bound)) {
    if (Source* source = SourceOf(*node); source != nullptr && source->StoresRows()) origins.Add(source->GetOrigins());
  }
  if (origins.rejected_log) return session.scheduler.DrainBoundedInputs();  // Every input may add to it.
  if (!origins.feeds.empty()) session.scheduler.Drain(origins.feeds);
}

class DiscardingOutput final : public Output {
 public:
  void Consume(Wave /*wave*/) override {}
  void Advance(const Progress& /*progress*/) override {}
  bool IsAnalysis() const override { return true; }
};

// Whether a plan that could keep running comes to an end with no further statement.
bool EndsByItself(const Plan& plan) {
  if (plan.lifetime != Lifetime::kOpen) return true;
  const Origins origins = OriginsOf(plan);
  const auto has_connector = [](const std::shared_ptr<Feed>& feed) { return feed->Stream().connector != nullptr; };
  return EndsByLimit(plan) && !origins.table && !origins.feeds.empty() &&
         std::ranges::all_of(origins.feeds, has_connector);
}

void Analyze(const PlanPtr& plan, bool ends, Session& session) {
  if (!ends && !EndsByItself(*plan)) {
    throw Error(sqlstate::kNotSupported, "EXPLAIN ANALYZE needs a query that ends, but this one keeps running")
        .WithHint(
            "Make it a materialized view or a sink. EXPLAIN ANALYZE with the name of that shows its figures so far.");
  }
  if (!ends) {
    session.CheckNoTransaction("EXPLAIN ANALYZE of a standing query");
    CheckExpressions(*plan, ends);
  }
  if (session.OnlyChecks()) return;
  PlanNotes notes;
  ForeseeFilterIndexes(*plan, /*shares=*/false, notes);
  const bool as_a_whole = plan->lifetime == Lifetime::kFixed;
  NoteObservations(*RunStanding(plan, std::make_shared<DiscardingOutput>(), session, /*shares=*/false, as_a_whole),
                   notes);
  ShowPlan(*plan, session, notes);
}

}  // namespace

void CheckStanding(const Plan& plan, const std::string& name, Session& session, bool ends) {
  CheckExpressions(plan, ends);
  CheckNoViewRunsAhead(plan);
  const Origins origins = OriginsOf(plan);
  CheckFinalRows(plan, origins, name, session);
  WarnOfGrowth(plan, origins, name, session);
}

PlanPtr PlanQuery(const PlanPtr& bound, std::string_view statement, Session& session) {
  for (const Stream* stream : StreamsOf(*bound)) {
    if (stream->Definition().Ends()) continue;
    throw Error(sqlstate::kNotSupported, "{} needs a query that ends, but \"{}\" does not", statement, stream->name)
        .WithHint("A view gives a name to a stream that is derived from another.");
  }
  if (!session.OnlyChecks()) DrainViews(*bound, session);
  return Optimize(AsSnapshot(bound), Emit::kFinalRows);
}

void RunQuery(const PlanPtr& plan, std::unique_ptr<RowWriter> writer, Session& session, bool as_a_whole) {
  if (plan->lifetime != Lifetime::kFixed) {
    RunStanding(plan, MakeRowOutput(*plan, Envelope::kAppend, std::move(writer), session.runtime), session,
                /*shares=*/false, as_a_whole);
    return;
  }
  const auto output = MakeRowOutput(*plan, Envelope::kAppend, std::move(writer), session.runtime);
  Dataflow(std::string(kQueryName), Piece(plan), output, session.runtime, /*fails_as_a_whole=*/true).Start();
}

void Execute(const ast::Run& run, Session& session) {
  Resolver resolver(session);
  const PlanPtr bound = BindQuery(*run.query, resolver);
  const bool ends = !run.subscribe && AllEnd(StreamsOf(*bound));
  if (!run.subscribe && run.emit.interval) {
    throw Error(sqlstate::kBadDefinition, "EMIT AFTER and EMIT EVERY show changes, but SELECT gives only final rows")
        .WithHint("Use SUBSCRIBE, a materialized view or a sink.");
  }
  const auto standing = [&] { return PlanStanding(bound, run.emit, run.subscribe, session); };
  if (run.analyze) return Analyze(ends ? PlanQuery(bound, "SELECT", session) : standing(), ends, session);
  if (run.explain) {
    const PlanPtr plan = ends ? Optimize(AsSnapshot(bound), Emit::kFinalRows) : standing();
    PlanNotes notes = ends ? PlanNotes() : session.scheduler.GetSharing().Foresee(*plan);
    ForeseeFilterIndexes(*plan, /*shares=*/!ends, notes);
    return ShowPlan(*plan, session, notes);
  }

  if (!ends) session.CheckNoTransaction(run.subscribe ? "SUBSCRIBE" : "a query that does not end");
  const PlanPtr plan = ends ? PlanQuery(bound, "SELECT", session) : standing();
  if (!run.subscribe && run.emit.kind == ast::Emit::Kind::kDefault && RunLive(bound, *plan, ends, session)) return;
  if (!ends || plan->lifetime == Lifetime::kOpen) CheckStanding(*plan, std::string(kQueryName), session, ends);
  if (session.OnlyChecks()) return;
  const Envelope envelope = run.subscribe ? Envelope::kStepsChanges : Envelope::kAppend;
  auto writer = session.client.OpenResult(EnvelopeSchema(*plan, envelope), session.zone, session.workers);
  if (ends) return RunQuery(plan, std::move(writer), session, /*as_a_whole=*/false);
  RunStanding(plan, MakeRowOutput(*plan, envelope, std::move(writer), session.runtime), session, /*shares=*/true);
}

}  // namespace tailrace
