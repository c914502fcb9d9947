// A conjunct of a filter that compares the clock with a value of the row becomes a bound of a temporal filter:
// Map(x) becomes Map(Temporal(Map(x), clock)), where the lower map has the other conjuncts and computes the values.

#include <algorithm>
#include <unordered_set>

#include "data/interval.h"
#include "functions/evaluator.h"
#include "functions/resolve.h"
#include "plan/optimize.h"
#include "plan/predicates.h"

namespace tailrace {
namespace {

bool ReadsClock(const Expr& expr) { return Contains(expr, Expr::Kind::kNow); }

bool IsCallOf(const Expr& expr, std::string_view name, size_t args) {
  return IsCall(expr, name) && expr.args.size() == args;
}

std::optional<Interval> ConstantInterval(const Expr& expr) {
  if (!expr.IsConstant() || expr.type.id != TypeId::kInterval || expr.constant.IsNull(0)) return std::nullopt;
  return Interval::Unpack(expr.constant.Get<Int128>(0));
}

// How a time follows the clock. It never goes back as the clock goes on.
struct Course {
  std::optional<int64_t> shift;  // From the clock, if that is always the same.
  bool in_whole_days = false;    // It moves so, and keeps its time of day.
};

[[noreturn]] void RefuseUnsteady(const Expr& time, std::string_view hint) {
  throw Error(sqlstate::kNotSupported, "{} can go back as time passes, so it cannot be in a temporal filter",
              ExprText(time, {}))
      .WithHint(std::string(hint));
}

Course AfterAdding(const Expr& sum, Course course, const Interval& interval) {
  const bool days_vary = sum.type.id == TypeId::kTimestampTz && !sum.zone.IsUtc();
  if (!course.in_whole_days && (interval.months != 0 || (interval.days != 0 && days_vary))) {
    RefuseUnsteady(sum,
                   "Months, and days in a zone other than UTC, vary in length. Move the interval to the other side, as "
                   "in ts + INTERVAL '1' MONTH > now(), or give it in hours.");
  }
  const Int128 shift = course.shift.value_or(0) + (sum.name == "+" ? interval.Span() : -interval.Span());
  const bool is_even = course.shift && std::max(shift, -shift) < kMaxTime;
  return {is_even ? std::optional(static_cast<int64_t>(shift)) : std::nullopt,
          course.in_whole_days && (interval.micros == 0 || !days_vary)};
}

// Nothing if it is no such time.
std::optional<Course> CourseOf(const Expr& time) {
  if (time.kind == Expr::Kind::kNow) return Course{0};
  if (time.kind != Expr::Kind::kCall || !time.type.IsPointInTime()) return std::nullopt;
  const auto is_constant = [](const ExprPtr& arg) { return arg->IsConstant() && !arg->constant.IsNull(0); };
  if (std::ranges::count_if(time.args, is_constant) + 1 != std::ssize(time.args)) return std::nullopt;
  const Expr& operand = **std::ranges::find_if_not(time.args, is_constant);
  const std::optional<Course> course = CourseOf(operand);
  if (!course) return std::nullopt;

  if (IsCallOf(time, "cast", 1)) {
    if (time.type.id == TypeId::kDate) return Course{.in_whole_days = true};
    if (time.zone.IsUtc() || course->in_whole_days) return course;
    RefuseUnsteady(time, "Local time does so when the clocks change. Compare with now() itself.");
  }
  if (IsCallOf(time, "date_trunc", 2)) {
    const std::optional<Interval> unit = FindIntervalUnit(time.args[0]->constant.Get<std::string_view>(0));
    return Course{.in_whole_days = course->in_whole_days || !unit || unit->micros == 0};
  }
  if (!IsCallOf(time, "+", 2) && !IsCallOf(time, "-", 2)) return std::nullopt;
  const std::optional<Interval> interval = ConstantInterval(**std::ranges::find_if(time.args, is_constant));
  if (interval) return AfterAdding(time, *course, *interval);
  return Course{.in_whole_days = time.type.id == TypeId::kDate};
}

// Which of less, equal and greater make it true.
struct Comparison {
  Comparison Swapped() const { return {right, left, greater, equal, less}; }

  ExprPtr left;
  ExprPtr right;
  bool less;
  bool equal;
  bool greater;
};

std::optional<Comparison> AsComparison(const Expr& expr) {
  const bool negated = IsCallOf(expr, "not", 1);
  const Expr& call = negated ? *expr.args[0] : expr;
  for (const std::string_view name : {"<", "<=", "=", "<>", ">=", ">"}) {
    if (!IsCallOf(call, name, 2)) continue;
    const auto has = [&](char sign) { return (name.find(sign) != std::string_view::npos) != negated; };
    return Comparison{call.args[0], call.args[1], has('<'), has('='), has('>')};
  }
  return std::nullopt;
}

// With the clock on the left, and the row on the right. `now() - ts < d` is `now() - d < ts`.
Comparison ClockFirst(Comparison comparison) {
  if (!ReadsClock(*comparison.left)) comparison = comparison.Swapped();
  const ExprPtr difference = comparison.left;
  const std::optional<Interval> interval = ConstantInterval(*comparison.right);
  if (!interval || !IsCallOf(*difference, "-", 2) || !difference->args[1]->type.IsPointInTime()) return comparison;
  if (std::max(interval->Span(), -interval->Span()) > kMaxTime) return comparison;
  const Interval elapsed{.micros = static_cast<int64_t>(interval->Span())};
  const ExprPtr length = MakeConstant(Column::Of(TypeId::kInterval, elapsed.Pack()));
  comparison.left = difference->args[0];
  comparison.right = difference->args[1];
  const bool is_age = ReadsClock(*comparison.left);
  if (!is_age) comparison = comparison.Swapped();
  comparison.left = MakeCall(is_age ? "-" : "+", {comparison.left, length}, {});
  return comparison;
}

class FilterSplitter {
 public:
  explicit FilterSplitter(const PlanColumns& input) : below(IdentityMap(input)) {}

  void Add(const ExprPtr& conjunct) {
    if (!ReadsClock(*conjunct) || !AddBounds(*conjunct)) others.push_back(conjunct);
  }

  MapNode below;
  TemporalNode temporal;
  std::vector<ExprPtr> others;

 private:
  bool AddBounds(const Expr& condition) {
    const std::optional<Comparison> written = AsComparison(condition);
    if (!written || (written->less && written->greater)) return false;
    const auto [time, value, less, equal, greater] = ClockFirst(*written);
    const std::optional<Course> course = ReadsClock(*value) ? std::nullopt : CourseOf(*time);
    if (!course) return false;
    EvaluateConstant(*time, /*now=*/0);  // Throws if it is far out of range, or has a bad unit.
    const size_t column = value->IsColumn() ? value->column : below.outputs.size();
    if (!value->IsColumn()) {
      below.names.push_back(ExprText(*value, below.names));
      below.outputs.push_back(value);
    }
    if (!less) temporal.bounds.push_back({time, course->shift, column, /*inclusive=*/equal, /*enters=*/true});
    if (!greater) temporal.bounds.push_back({time, course->shift, column, /*inclusive=*/!equal, /*enters=*/false});
    return true;
  }
};

PlanPtr WithTemporalFilter(const PlanPtr& plan, const PlanPtr& clock) {
  const auto* map = plan->As<MapNode>();
  if (map == nullptr || !map->filter || !ReadsClock(*map->filter)) return plan;
  FilterSplitter split(plan->Input()->columns);
  for (const ExprPtr& conjunct : Conjuncts(map->filter)) split.Add(conjunct);
  if (split.temporal.bounds.empty()) return plan;
  split.below.filter = Conjunction(std::move(split.others));
  const PlanPtr rows = MakePlan(std::move(split.below), plan->Input());
  return MakePlan(MapNode{nullptr, map->outputs, map->names}, MakePlan(std::move(split.temporal), {rows, clock}));
}

// Whether the binder has relied on this input being a stream, which a temporal filter below it has undone.
bool IsSpoiled(const Plan& plan, size_t input) {
  if (const auto* asof = plan.As<AsOfNode>()) return asof->final;
  const auto* join = plan.As<JoinNode>();
  return join != nullptr && join->lookup && input == kLeftSide && !plan.Input()->append_only;
}

void CheckJoinsInTime(const Plan& plan) {
  std::unordered_set<const Plan*> filtered;
  for (const Plan* node : NodesOf(plan)) {
    if (node->As<TemporalNode>() != nullptr) filtered.insert(node);
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (!filtered.contains(node->inputs[i].get())) continue;
      filtered.insert(node);
      if (!IsSpoiled(*node, i)) continue;
      throw Error(sqlstate::kNotSupported, "rows that come or go as time passes cannot enter a join in time")
          .WithHint("Compare with now() after the join.");
    }
  }
}

}  // namespace

PlanPtr FollowClock(const PlanPtr& plan, const PlanPtr& clock) {
  const PlanPtr followed = Transform(plan, [&](const PlanPtr& node) { return WithTemporalFilter(node, clock); });
  if (followed != plan) CheckJoinsInTime(*followed);
  return followed;
}

}  // namespace tailrace
