// Subqueries in expressions, and rows, which exist only to be compared.

#include <algorithm>

#include "functions/array.h"
#include "functions/cast.h"
#include "functions/resolve.h"
#include "functions/resolve_aggregate.h"
#include "plan/decorrelate.h"
#include "plan/query_binder.h"
#include "plan/subqueries.h"
#include "plan/system_types.h"

namespace tailrace {
namespace {

using Syntax = ast::Expr::Kind;

// ARRAY(query): one row that has its column's values in their order.
PlanPtr CollectArray(const BoundQuery& bound, const TimeZone& zone) {
  const Exprs columns = ColumnRefs(bound.plan->columns);
  AggregateRequest request{.name = "array_agg", .args = {columns[0]}, .zone = zone};
  for (const SortKey& key : bound.order)
    request.order.push_back({columns[key.column], key.descending, key.nulls_first});
  auto [call, argument] = ResolveAggregate(request);
  call.argument = 0;
  const PlanPtr array = MakePlan(AggregateNode{0, {call}}, WithColumns(bound.plan, {argument}));
  const Type type = array->columns[0].type;
  return WithColumns(array, {MakeCoalesce(MakeColumnRef(0, type), MakeEmptyArray(type))});
}

}  // namespace

ExprBinder::Row ExprBinder::BindRow(const ast::Expr& expr) {
  return expr.kind == Syntax::kRow ? BindArgs(expr) : Row{Bind(expr)};
}

ExprPtr ExprBinder::CompareRows(const std::string& op, const Row& a, const Row& b) const {
  if (a.size() != b.size()) throw Error(sqlstate::kSyntax, "unequal number of entries in row expressions");
  if (a.empty()) throw Error(sqlstate::kNotSupported, "cannot compare rows of zero length");
  const auto compare = [&](std::string_view name, size_t i) { return MakeCall(name, {a[i], b[i]}, zone_); };
  if (a.size() == 1 || op == "=" || op == "<>" || op == "is_distinct_from") {
    Exprs tests;
    for (size_t i = 0; i < a.size(); ++i) tests.push_back(compare(op, i));
    return MakeLogical(op == "=" ? Expr::Kind::kAnd : Expr::Kind::kOr, std::move(tests));
  }
  if (op != "<" && op != "<=" && op != ">" && op != ">=")
    throw Error(sqlstate::kUndefinedFunction, "{} does not take rows", op);
  // The first pair that is not equal decides.
  Exprs branches;
  for (size_t i = 0; i + 1 < a.size(); ++i) {
    branches.insert(branches.end(), {MakeCoalesce(compare("<>", i), MakeBoolean(true)), compare(op, i)});
  }
  branches.push_back(compare(op, a.size() - 1));
  return MakeExpr({Expr::Kind::kCase, TypeId::kBoolean, std::move(branches)});
}

ExprPtr ExprBinder::BindRowCall(const ast::Expr& call) {
  if (call.args.size() != 2 || call.args[0].kind != call.args[1].kind)
    return Bind(*std::ranges::find(call.args, Syntax::kRow, &ast::Expr::kind));
  const Row left = BindRow(call.args[0]);
  return CompareRows(call.text, left, BindRow(call.args[1]));
}

ExprPtr ExprBinder::BindSubquery(const ast::Expr& expr) {
  if (!expr.query) {
    const Exprs args = BindArgs(expr);
    return MakeQuantified(expr.text, expr.all, args[0], VectorAsArray(args[1]), zone_);
  }
  if (query_ == nullptr) throw Error(sqlstate::kNotSupported, "cannot use subquery in {}", clause_);
  Expr placeholder{Expr::Kind::kSubquery, TypeId::kBoolean};
  if (expr.kind == Syntax::kQuantified) placeholder.args = BindRow(expr.args[0]);
  OuterScope around{.scope = scope_, .outer = query_->Outer(), .takes_aggregates = allowed_.aggregates};
  const BoundQuery bound = query_->BindInside(*expr.query, &around);
  const auto subquery = std::make_shared<Subquery>(Subquery{Subquery::Kind::kExists, bound.Rows()});

  if (expr.kind == Syntax::kQuantified) {
    Exprs& operands = placeholder.args;
    if (bound.visible != operands.size()) {
      throw Error(sqlstate::kSyntax, "subquery has too {} columns", bound.visible > operands.size() ? "many" : "few");
    }
    Row left;
    Row right;
    for (size_t i = 0; i < operands.size(); ++i) {
      const Type type = bound.plan->columns[i].type;
      if (operands[i]->type.id == TypeId::kUnknown)
        operands[i] = MakeCast(operands[i], type.id == TypeId::kDecimal ? type.id : type, zone_);
      left.push_back(MakeColumnRef(i, operands[i]->type));
      right.push_back(bound.literals[i] ? bound.literals[i] : MakeColumnRef(operands.size() + i, type));
    }
    subquery->kind = Subquery::Kind::kAny;
    subquery->test = CompareRows(expr.text, left, right);
    if (subquery->test->type.id != TypeId::kBoolean) {
      throw Error(sqlstate::kTypeMismatch, "the operator of ANY or ALL must yield type boolean, not type {}",
                  subquery->test->type.Name());
    }
    if (expr.all) subquery->test = MakeNegation(subquery->test);
  } else if (expr.kind != Syntax::kExists) {
    if (bound.visible != 1) throw Error(sqlstate::kSyntax, "subquery must return only one column");
    subquery->kind = Subquery::Kind::kScalar;
    if (expr.kind == Syntax::kArrayQuery) subquery->plan = CollectArray(bound, zone_);
    placeholder.type = subquery->plan->columns[0].type;
  }

  for (const Parameter& parameter : UsedParameters(*subquery->plan, around.parameters)) {
    subquery->parameters.push_back(parameter.number);
    placeholder.args.push_back(parameter.value);
  }
  placeholder.detail = subquery;
  const ExprPtr result = MakeExpr(std::move(placeholder));
  return expr.kind == Syntax::kQuantified && expr.all ? MakeNot(result) : result;
}

}  // namespace tailrace
