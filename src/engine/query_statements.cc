#include "engine/feed.h"
#include "engine/session.h"
#include "plan/state_notes.h"

// SELECT and SUBSCRIBE.
namespace tailrace {
namespace {

constexpr std::string_view kQueryName = "the query";

// Whether a LIMIT will end it, however long its input goes on.
bool EndsByLimit(const Plan& plan) {
  const auto* limit = plan.As<LimitNode>();
  return (limit != nullptr && limit->count && !plan.waits_for_end) ||
         (!plan.inputs.empty() && EndsByLimit(*plan.Input()));
}

std::optional<Extent> ExtentOf(const Plan& plan) {
  const std::shared_ptr<Feed> feed = FeedOf(plan);
  return feed && feed->Stream().connector ? std::optional(feed->Stream().extent) : std::nullopt;
}

bool ReadsStoredRows(const Plan& plan) { return SourceOf(plan) == nullptr || SourceOf(plan)->StoresRows(); }

void CheckFinalRows(const Plan& plan, const std::string& name, Session& session) {
  if (!plan.waits_for_end || EndsByLimit(plan)) return;
  const std::string hint =
      "Use SUBSCRIBE, a materialized view or envelope = 'changes' to see the result change, or "
      "group by a window on a column that has a WATERMARK.";
  if (ExtentOf(plan) == Extent::kEndless) {
    throw Error(sqlstate::kBadDefinition, "no row of {} can ever be final, since its input never ends", name)
        .WithHint(hint);
  }
  if (ExtentOf(plan) == Extent::kPipe) {
    session.client.Notice(fmt::format("{} gives no rows until its input ends. {}", name, hint));
  }
}

void RunStanding(const PlanPtr& plan, Envelope envelope, std::unique_ptr<RowWriter> writer, Session& session,
                 bool as_a_whole = false) {
  const std::optional<Extent> extent = ExtentOf(*plan);
  const std::shared_ptr<Dataflow> query = session.scheduler.Start(
      std::string(kQueryName), plan, MakeRowOutput(*plan, envelope, std::move(writer), session.runtime));
  if (as_a_whole) query->FailAsAWhole();
  if (extent && (extent != Extent::kEndless || EndsByLimit(*plan))) {
    query->GetFeed()->Start();
    try {
      session.scheduler.RunUntil([&] { return query->Finished(); });
    } catch (const Error&) {
      query->GetOutput().Release();
      throw;
    }
  }
  if (!query->Finished() && !session.IsTest()) session.background_queries.push_back(query);
}

}  // namespace

void CheckStanding(const Plan& plan, const std::string& name, Session& session) {
  if (std::ranges::any_of(NodesOf(plan), [](const Plan* node) {
        return AnyExpression(*node, [](const Expr& expr) { return expr.kind == Expr::Kind::kNow; });
      })) {
    throw Error(sqlstate::kNotSupported, "now() is not supported yet in a query that keeps running")
        .WithHint("A column AS (PROCTIME()) of a stream is the time at which a row arrived.");
  }
  CheckFinalRows(plan, name, session);
  if (ExtentOf(plan) == Extent::kEndless && StateIsUnbounded(plan) && !EndsByLimit(plan)) {
    session.client.Notice(fmt::format("the state of {} can grow without bound; EXPLAIN shows where", name));
  }
}

void RunQuery(const PlanPtr& plan, std::unique_ptr<RowWriter> writer, Session& session, bool as_a_whole) {
  if (!ReadsStoredRows(*plan)) return RunStanding(plan, Envelope::kAppend, std::move(writer), session, as_a_whole);
  if (const std::optional<Extent> extent = ExtentOf(*plan); extent && extent != Extent::kEndless) {
    const std::shared_ptr<Feed> feed = FeedOf(*plan);
    feed->Start();
    session.scheduler.RunUntil([&] { return !feed->HasWork(); });
  }
  // A source with no feed is tailrace.rejected or a view of it, to which every input may add.
  if (SourceOf(*plan) != nullptr && !FeedOf(*plan)) session.scheduler.DrainBoundedInputs();
  const auto output = MakeRowOutput(*plan, Envelope::kAppend, std::move(writer), session.runtime);
  Dataflow(std::string(kQueryName), plan, output, session.runtime).RunOnce();
}

void Execute(const ast::Run& run, Session& session) {
  Resolver resolver(session);
  const Emit emit = run.subscribe && run.emit.kind != ast::Emit::Kind::kFinal ? Emit::kChanges : Emit::kFinalRows;
  const PlanPtr plan = Optimize(BindQuery(*run.query, resolver), emit);
  if (run.explain) return ShowPlan(*plan, session);

  if (run.subscribe || (!ReadsStoredRows(*plan) && ExtentOf(*plan) != Extent::kBounded)) {
    CheckStanding(*plan, std::string(kQueryName), session);
  }
  if (session.OnlyChecks()) return;
  const Envelope envelope = run.subscribe ? Envelope::kStepsChanges : Envelope::kAppend;
  auto writer = session.client.OpenResult(EnvelopeSchema(*plan, envelope), session.zone, session.workers);
  if (run.subscribe) return RunStanding(plan, envelope, std::move(writer), session);
  RunQuery(plan, std::move(writer), session, /*as_a_whole=*/false);
}

}  // namespace tailrace
