#include "plan/subqueries.h"

#include <algorithm>

#include "functions/resolve.h"
#include "plan/decorrelate.h"

namespace tailrace {
namespace {

using JoinKind = JoinNode::Kind;

bool IsGlobalAggregate(const Plan& plan) {
  return plan.As<AggregateNode>() != nullptr && plan.As<AggregateNode>()->keys == 0;
}

void RequireOneRow(KernelCall& call) {
  for (const uint32_t row : call.rows) {
    call.row = row;
    if (call.args[0].Get<int64_t>(row) > 1)
      throw Error(sqlstate::kCardinality, "more than one row returned by a subquery used as an expression");
    call.result.Set(row, true);
  }
}

// The one value of a column, as an aggregate that fails where it is used if there are several.
PlanPtr OnlyValue(const PlanPtr& plan) {
  const PlanPtr counted = MakePlan(AggregateNode{0, {{AggregateKind::kMin, 0}, {}}}, plan);
  const Exprs columns = ColumnRefs(counted->columns);
  const ExprPtr check = MakeExpr({.kind = Expr::Kind::kCall,
                                  .type = TypeId::kBoolean,
                                  .args = {columns[1]},
                                  .name = "at_most_one",
                                  .kernel = RequireOneRow});
  return MakePlan(MapNode{nullptr, {MakeCase(check, columns[0], MakeNull(columns[0]->type))}, {plan->columns[0].name}},
                  counted);
}

// One use of a subquery, for the rows in which a guard holds.
class Lowering {
 public:
  // The placeholder's arguments have no subqueries.
  Lowering(PlanPtr& rows, const Expr& placeholder, const ExprPtr& guard)
      : rows_(rows), subquery_(SubqueryOf(placeholder)), operands_(placeholder.args) {
    operands_.resize(operands_.size() - subquery_.parameters.size());
    for (ExprPtr& operand : operands_) {
      if (guard && !IsHarmless(*operand)) operand = MakeCase(guard, operand, MakeNull(operand->type));
      if (operand->is_volatile) operand = MakeColumnRef(Materialize(rows_, operand), operand->type);
    }
    for (const size_t number : subquery_.parameters)
      parameters_.push_back({number, placeholder.args[operands_.size() + parameters_.size()]});
    if (guard && !IsHarmless(*subquery_.plan)) guard_ = guard;
  }

  ExprPtr Value() {
    if (subquery_.kind == Subquery::Kind::kScalar) return Scalar(subquery_.plan);
    if (subquery_.kind == Subquery::Kind::kExists) return Mark(nullptr);
    const ExprPtr found = IsInequality() ? AgainstExtremes() : Mark(subquery_.test);
    Exprs unknown;
    for (const ExprPtr& test : NullTests()) unknown.push_back(Mark(test));
    const ExprPtr otherwise =
        MakeCase(MakeLogical(Expr::Kind::kOr, unknown), MakeNull(TypeId::kBoolean), MakeBoolean(false));
    return MakeCase(found, MakeBoolean(true), otherwise);
  }

  // Keeps the rows for which EXISTS or ANY is `wanted`, and not NULL.
  void Keep(bool wanted) {
    if (IsInequality()) {
      const ExprPtr found = AgainstExtremes();
      rows_ = Filter(rows_, wanted ? found : MakeNot(MakeCoalesce(found, MakeBoolean(false))));
    } else {
      Join(wanted ? JoinKind::kSemi : JoinKind::kAnti, subquery_.test);
    }
    if (wanted || !subquery_.test) return;
    for (const ExprPtr& test : NullTests()) Join(JoinKind::kAnti, test);
  }

 private:
  // The test is over the operands and then the subquery's columns.
  void Join(JoinKind kind, const ExprPtr& test) {
    Exprs meanings = operands_;
    std::ranges::move(ColumnRefs(subquery_.plan->columns, rows_->columns.size()), std::back_inserter(meanings));
    rows_ =
        DependentJoin(kind, rows_, subquery_.plan, parameters_, test ? Substitute(test, meanings) : nullptr, guard_);
  }

  ExprPtr Mark(const ExprPtr& test) {
    Join(JoinKind::kMark, test);
    return MakeColumnRef(rows_->columns.size() - 1, TypeId::kBoolean);
  }

  // Whether the test is `operand op column`, each perhaps cast.
  bool IsComparison() const {
    const Expr& test = *subquery_.test;
    return operands_.size() == 1 && IsComparisonCall(test) && ReadsOnly(*test.args[0], 0, 1) &&
           ReadsOnly(*test.args[1], 1, 2);
  }
  bool IsInequality() const { return subquery_.test && IsComparison() && subquery_.test->name != "="; }

  // One of these holds for a pair just if the test is NULL. Each needs a NULL on one side, so few pairs are tried.
  Exprs NullTests() const {
    if (operands_.size() > 1) {
      Exprs nulls[2];  // Among the operands, and among the columns.
      for (const ExprPtr& operand : operands_)
        nulls[0].push_back(MakeIsNull(MakeColumnRef(nulls[0].size(), operand->type)));
      for (const ExprPtr& column : ColumnRefs(subquery_.plan->columns, operands_.size()))
        nulls[1].push_back(MakeIsNull(column));
      return {Conjunction({MakeLogical(Expr::Kind::kOr, nulls[1]), MakeIsNull(subquery_.test)}),
              Conjunction({MakeLogical(Expr::Kind::kOr, nulls[0]), MakeIsNull(subquery_.test)})};
    }
    if (!IsComparison()) return {MakeIsNull(subquery_.test)};
    return {MakeIsNull(subquery_.test->args[1]), MakeIsNull(subquery_.test->args[0])};
  }

  // x < ANY (s) is x < max(s), and so on. NULL stands for false here.
  ExprPtr AgainstExtremes() {
    const Expr& test = *subquery_.test;
    AggregateNode extremes;
    if (test.name[0] == '<') extremes.calls.push_back({AggregateKind::kMax, 0});
    if (test.name[0] == '>' || test.name == "<>") extremes.calls.push_back({AggregateKind::kMin, 0});
    Exprs tests;
    for (const ExprPtr& extreme : JoinAggregate(MakePlan(std::move(extremes), subquery_.plan))) {
      tests.push_back(Substitute(subquery_.test, std::array{operands_[0], extreme}));
    }
    return MakeLogical(Expr::Kind::kOr, std::move(tests));
  }

  // What the subquery computes after its aggregate is computed in the outer row, so it fails only where it is used.
  ExprPtr Scalar(const PlanPtr& plan) {
    const Peeled peeled = Peel(plan);
    const bool is_unit = peeled.rows->As<ValuesNode>() != nullptr && peeled.rows->columns.empty();
    if (!is_unit && !IsGlobalAggregate(*peeled.rows)) {
      if (!plan->IsUniqueOn({})) return Scalar(OnlyValue(plan));
      rows_ = DependentJoin(JoinKind::kLeft, rows_, plan, parameters_, nullptr, guard_);
      return MakeColumnRef(rows_->columns.size() - 1, plan->columns[0].type);
    }
    ExprPtr value = peeled.outputs[0];
    if (!peeled.conditions.empty()) value = MakeCase(Conjunction(peeled.conditions), value, MakeNull(value->type));
    return WithValues(is_unit ? value : Substitute(value, JoinAggregate(peeled.rows)), parameters_);
  }

  // Gives the results of an aggregate without keys.
  Exprs JoinAggregate(const PlanPtr& plan) {
    const OuterValues parameters = UsedParameters(*plan, parameters_);
    const size_t width = rows_->columns.size();
    if (parameters.empty()) {
      rows_ = MakePlan(JoinNode(), {rows_, plan});
      return ColumnRefs(plan->columns, width);
    }
    std::optional<Keyed> keyed = ByEqualities(plan->Input(), parameters);
    if (!keyed) {
      rows_ = RelyingOnTime(rows_, *plan, parameters);
      keyed = {ForEachValue(DomainOf(rows_, parameters, guard_), plan->Input(), parameters),
               MatchDomain(parameters, width)};
    }
    const size_t keys = keyed->rows->columns.size() - plan->Input()->columns.size();
    PlanNode aggregate = AggregateNode{keys, plan->As<AggregateNode>()->calls};
    for (size_t* column : ColumnReferences(aggregate)) *column += keys;
    rows_ = MakePlan(JoinNode{JoinKind::kLeft, keyed->match}, {rows_, MakePlan(std::move(aggregate), keyed->rows)});
    Exprs results = ColumnRefs(plan->columns, width + keys);
    for (size_t i = 0; i < results.size(); ++i) results[i] = OrOfNothing(results[i], *plan, i);
    return results;
  }

  // Rows with keys in front, and how the outer rows find theirs.
  struct Keyed {
    PlanPtr rows;
    ExprPtr match;
  };

  // If the outer row only picks rows by equalities, their other sides are the keys.
  std::optional<Keyed> ByEqualities(const PlanPtr& plan, const OuterValues& parameters) const {
    const Peeled peeled = Peel(plan);
    const auto is_outer = [&](const ExprPtr& expr) { return WithValues(expr, parameters) != expr; };
    const auto is_harmless = [](const ExprPtr& expr) { return IsHarmless(*expr); };
    if (!UsedParameters(*peeled.rows, parameters).empty() || std::ranges::any_of(peeled.outputs, is_outer) ||
        !std::ranges::all_of(peeled.outputs, is_harmless) || !std::ranges::all_of(peeled.conditions, is_harmless)) {
      return std::nullopt;
    }
    MapNode map;
    Exprs filters;
    Exprs matches;
    for (const ExprPtr& condition : peeled.conditions) {
      if (!is_outer(condition)) {
        filters.push_back(condition);
        continue;
      }
      const std::optional<Equality> equality = AsEquality(*condition);
      if (!equality) return std::nullopt;
      const size_t outer = is_outer(equality->sides[0]) ? 0 : 1;
      const ExprPtr& key = equality->sides[1 - outer];
      if (is_outer(key) || Contains(*equality->sides[outer], Expr::Kind::kColumn)) return std::nullopt;
      const ExprPtr value = WithValues(equality->sides[outer], parameters);
      const ExprPtr column = MakeColumnRef(rows_->columns.size() + map.outputs.size(), key->type);
      matches.push_back(equality->nulls_match ? MakeNotDistinct(value, column) : MakeCall("=", {value, column}, {}));
      map.outputs.push_back(key);
      map.names.push_back(key->IsColumn() ? peeled.rows->columns[key->column].name : "key");
    }
    if (matches.empty()) return std::nullopt;
    map.filter = Conjunction(std::move(filters));
    map.outputs.insert(map.outputs.end(), peeled.outputs.begin(), peeled.outputs.end());
    for (const PlanColumn& column : plan->columns) map.names.push_back(column.name);
    return Keyed{MakePlan(std::move(map), peeled.rows), Conjunction(std::move(matches))};
  }

  PlanPtr& rows_;
  const Subquery& subquery_;
  Exprs operands_;
  OuterValues parameters_;
  ExprPtr guard_;
};

class Lowerer {
 public:
  explicit Lowerer(PlanPtr& rows) : rows_(rows) {}

  // `guard` holds in the rows for which the expression is evaluated. It may be null.
  ExprPtr Lower(const ExprPtr& expr, const ExprPtr& guard) {
    if (!Contains(*expr, Expr::Kind::kSubquery)) return expr;
    for (const Done& done : done_) {
      if (SameExpr(*done.expr, *expr) && (!done.guard || done.guard == guard)) return done.result;
    }
    Expr lowered = WithLoweredArguments(*expr, guard);
    if (expr->kind != Expr::Kind::kSubquery) return MakeExpr(std::move(lowered));
    return done_.emplace_back(Done{expr, guard, Lowering(rows_, lowered, guard).Value()}).result;
  }

  Expr WithLoweredArguments(Expr expr, ExprPtr guard) {
    // A guard that grew with each branch of a long CASE would make the plan quadratic.
    constexpr size_t kMaxGuardNodes = 500;
    const auto narrowed = [&](const ExprPtr& more) {
      return guard && guard->nodes > kMaxGuardNodes ? guard : Conjunction({guard, more});
    };
    const auto is_not = [](const ExprPtr& test, bool value) {
      return MakeCall("is_distinct_from", {test, MakeBoolean(value)}, {});
    };
    Exprs& args = expr.args;
    for (size_t i = 0; i < args.size(); ++i) {
      const bool is_result = expr.kind == Expr::Kind::kCase && i % 2 == 1;
      args[i] = Lower(args[i], is_result ? narrowed(args[i - 1]) : guard);
      if (is_result) guard = narrowed(is_not(args[i - 1], true));
      if (expr.kind == Expr::Kind::kAnd || expr.kind == Expr::Kind::kOr)
        guard = narrowed(is_not(args[i], expr.kind == Expr::Kind::kOr));
      if (expr.kind == Expr::Kind::kCoalesce) guard = narrowed(MakeIsNull(args[i]));
    }
    return expr;
  }

 private:
  struct Done {
    ExprPtr expr;
    ExprPtr guard;
    ExprPtr result;
  };

  PlanPtr& rows_;
  std::vector<Done> done_;
};

}  // namespace

ExprPtr LowerSubqueries(PlanPtr& rows, const ExprPtr& expr) { return Lowerer(rows).Lower(expr, nullptr); }

PlanPtr FilterWithSubqueries(PlanPtr rows, const ExprPtr& condition) {
  if (!condition || !Contains(*condition, Expr::Kind::kSubquery)) return Filter(rows, condition);
  // What is harmless goes first, wherever it was written: it may hold the keys of the joins below.
  Exprs conjuncts = Conjuncts(condition);
  std::stable_partition(conjuncts.begin(), conjuncts.end(),
                        [](const ExprPtr& one) { return !Contains(*one, Expr::Kind::kSubquery) && IsHarmless(*one); });
  Lowerer lowerer(rows);
  for (ExprPtr conjunct : conjuncts) {
    bool wanted = true;
    const Expr* test = conjunct.get();
    for (; IsCall(*test, "not"); test = test->args[0].get()) wanted = !wanted;
    if (test->kind == Expr::Kind::kSubquery && SubqueryOf(*test).kind != Subquery::Kind::kScalar) {
      Lowering(rows, lowerer.WithLoweredArguments(*test, nullptr), nullptr).Keep(wanted);
    } else {
      conjunct = lowerer.Lower(conjunct, nullptr);
      rows = Filter(rows, conjunct);
    }
  }
  return rows;
}

PlanPtr MapWithSubqueries(MapNode map, PlanPtr rows) {
  Lowerer lowerer(rows);
  for (ExprPtr& output : map.outputs) output = lowerer.Lower(output, nullptr);
  return MakePlan(std::move(map), rows);
}

}  // namespace tailrace
