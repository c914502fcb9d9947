// From a bound query and its EMIT clause to the plan that keeps running.

#include "data/interval.h"
#include "engine/session.h"

namespace tailrace {
namespace {

int64_t BindLength(const ast::Emit& emit, Session& session) {
  constexpr int64_t kMaxLength = 10'000 * 360 * kDay;
  const std::string_view clause = emit.kind == ast::Emit::Kind::kAfter ? "EMIT AFTER" : "EMIT EVERY";
  const Interval interval = Interval::Unpack(
      BindConstant(*emit.interval, TypeId::kInterval, clause, session.zone, session.runtime.now).Get<Int128>(0));
  const auto refuse = [&](std::string_view why) {
    return Error(sqlstate::kBadParameter, "the interval of {} {}: '{}'", clause, why, IntervalText(interval))
        .At(emit.interval->offset);
  };
  if (interval.months != 0) throw refuse("cannot be in months");
  if (interval.Span() > kMaxLength) throw refuse("must be at most 10,000 years");
  if (emit.kind == ast::Emit::Kind::kEvery && interval.Span() <= 0) throw refuse("must be positive");
  if (interval.Span() < 0) throw refuse("must not be negative");
  return static_cast<int64_t>(interval.Span());
}

PlanPtr AfterWindowsEnd(const PlanPtr& plan, int64_t delay) {
  const std::optional<size_t> bound = ClosingColumn(plan->columns, plan->columns.size());
  const TimeInfo time = bound ? plan->columns[*bound].time : TimeInfo();
  const bool is_start = time.bound == TimeInfo::Bound::kStart;
  if (time.bound == TimeInfo::Bound::kNone || (is_start && time.window_length == 0)) {
    throw Error(sqlstate::kBadDefinition, "EMIT AFTER needs the end of a window in the result")
        .WithHint("Select window_end of TUMBLE, HOP, CUMULATE or SESSION. EMIT EVERY works without windows.");
  }
  if (!time.advances) {
    throw Error(sqlstate::kBadDefinition, "EMIT AFTER needs windows on a column that has a WATERMARK");
  }
  return MakePlan(EmitAfterNode{*bound, delay + (is_start ? time.window_length : 0)}, plan);
}

}  // namespace

PlanPtr PlanStanding(const PlanPtr& bound, const ast::Emit& emit, bool shows_changes, Session& session) {
  if (emit.kind == ast::Emit::Kind::kAfter && !shows_changes) {
    throw Error(sqlstate::kBadDefinition, "EMIT AFTER revises rows, which an append sink cannot do")
        .WithHint("Use envelope = 'changes', or leave out EMIT to write each window once, when it closes.");
  }
  const Emit wanted = shows_changes && emit.kind != ast::Emit::Kind::kFinal ? Emit::kChanges : Emit::kFinalRows;
  PlanPtr plan = Optimize(bound, wanted, session.scheduler.ScanClock());
  if (emit.kind == ast::Emit::Kind::kAfter) return AfterWindowsEnd(WithoutOrder(plan), BindLength(emit, session));
  if (emit.kind == ast::Emit::Kind::kEvery) return MakePlan(EmitEveryNode{BindLength(emit, session)}, plan);
  return plan;
}

}  // namespace tailrace
