#include <algorithm>

#include "engine/analysis.h"
#include "engine/live_output.h"
#include "engine/positioned_subscription.h"
#include "engine/retained_stream.h"
#include "engine/session.h"
#include "engine/standing_checks.h"

// SELECT and SUBSCRIBE.
namespace tailrace {
namespace {

constexpr std::string_view kQueryName = "the query";

// A query reads a retained stream as it does a materialized view.
bool LetsQueryEnd(const Stream* stream) { return stream->Definition().Ends() || stream->Definition().is_retained; }

bool AllEnd(const std::vector<Stream*>& streams) { return std::ranges::all_of(streams, LetsQueryEnd); }

// Until it ends or is interrupted.
void RunInForeground(const Dataflow& query, Session& session) {
  const Origins& origins = query.GetOrigins();
  if (ExtentOf(origins) != Extent::kEndless) {
    session.scheduler.Drain(origins.feeds, &query);
    if (query.Finished()) return;
    session.Notice(
        "the query waits until Ctrl-C, and no statement can change its input meanwhile; a materialized view or a sink "
        "goes on at the prompt");
  }
  for (const std::shared_ptr<Feed>& feed : origins.feeds) StartFeed(*feed);
  session.scheduler.RunUntil([&] { return query.Finished(); });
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
    live = ends ? PlanLive(AsSnapshotWithArchives(bound), nullptr) : PlanLive(bound, session.scheduler.ScanClock());
  } catch (const Error&) {
    return false;  // Some queries can give only final rows.
  }
  if (live.changes->waits_for_end) return false;
  CheckExpressions(*live.changes, ends);
  WarnOfGrowth(final, origins, kQueryName, session);
  RunStanding(live.changes, MakeLiveOutput(live, final.columns.size(), std::move(writer)), session, /*shares=*/!ends);
  return true;
}

// Brings the stored relations that a query reads up to date with the inputs that end.
void DrainViews(const Plan& bound, Session& session) {
  Origins origins;
  for (const Plan* node : NodesOf(bound)) {
    Source* source = SourceOf(*node);
    const bool is_retained = dynamic_cast<const RetainedStream*>(source) != nullptr;
    if (is_retained || (source != nullptr && source->StoresRows())) origins.Add(source->GetOrigins());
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

PlanPtr PlanQuery(const PlanPtr& bound, std::string_view statement, Session& session) {
  for (const Stream* stream : StreamsOf(*bound)) {
    if (LetsQueryEnd(stream)) continue;
    throw Error(sqlstate::kNotSupported, "{} needs a query that ends, but \"{}\" does not", statement, stream->name)
        .WithHint("A view gives a name to a stream that is derived from another.");
  }
  if (!session.OnlyChecks()) DrainViews(*bound, session);
  return Optimize(AsSnapshotWithArchives(bound), Emit::kFinalRows);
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
  const std::optional<PositionedSubscription> positioned = PositionedSubscription::Of(run, *bound, session);
  const auto standing = [&] {
    return positioned ? positioned->plan : PlanStanding(bound, run.emit, run.subscribe, session);
  };
  if (run.analyze) return Analyze(ends ? PlanQuery(bound, "SELECT", session) : standing(), ends, session);
  if (run.explain) {
    const PlanPtr plan = ends ? Optimize(AsSnapshotWithArchives(bound), Emit::kFinalRows) : standing();
    PlanNotes notes = ends ? PlanNotes() : session.scheduler.GetSharing().Foresee(*plan);
    ForeseeFilterIndexes(*plan, /*shares=*/!ends, notes);
    return ShowPlan(*plan, session, notes);
  }

  if (!ends) session.CheckNoTransaction(run.subscribe ? "SUBSCRIBE" : "a query that does not end");
  const PlanPtr plan = ends ? PlanQuery(bound, "SELECT", session) : standing();
  if (!run.subscribe && run.emit.kind == ast::Emit::Kind::kDefault && RunLive(bound, *plan, ends, session)) return;
  if (!ends || plan->lifetime == Lifetime::kOpen) CheckStanding(*plan, std::string(kQueryName), session, ends);
  if (session.OnlyChecks()) return;
  if (positioned) {
    RunStanding(plan, positioned->MakeOutput(session), session, /*shares=*/false);
    return;
  }
  const Envelope envelope = run.subscribe ? Envelope::kStepsChanges : Envelope::kAppend;
  auto writer = session.client.OpenResult(EnvelopeSchema(*plan, envelope), session.zone, session.workers);
  if (ends) return RunQuery(plan, std::move(writer), session, /*as_a_whole=*/false);
  RunStanding(plan, MakeRowOutput(*plan, envelope, std::move(writer), session.runtime), session, /*shares=*/true);
}

}  // namespace tailrace
