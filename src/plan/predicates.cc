#include "plan/predicates.h"

#include <algorithm>

#include "functions/resolve.h"
#include "plan/fallibility.h"

namespace tailrace {
namespace {

using ExprKind = Expr::Kind;

// Each stands beside its opposite.
constexpr std::string_view kComparisons[] = {"=", "<>", "<", ">=", ">", "<="};

bool Includes(std::span<const ExprPtr> all, const Expr& one) {
  return std::ranges::any_of(all, [&](const ExprPtr& other) { return SameExpr(*other, one); });
}

// (a AND b) OR (a AND c) is a AND (b OR c), and `a` may be the key of a join.
void AddDisjunction(const ExprPtr& condition, Exprs& conjuncts) {
  std::vector<Exprs> branches;
  for (const ExprPtr& arg : condition->args) branches.push_back(Conjuncts(arg));
  Exprs common = branches[0];
  std::erase_if(common, [&](const ExprPtr& one) {
    return !IsHarmless(*one) ||
           !std::ranges::all_of(branches, [&](const Exprs& branch) { return Includes(branch, *one); });
  });
  if (common.empty()) return conjuncts.push_back(condition);
  conjuncts.insert(conjuncts.end(), common.begin(), common.end());
  Exprs rest;
  for (Exprs& branch : branches) {
    std::erase_if(branch, [&](const ExprPtr& one) { return Includes(common, *one); });
    if (branch.empty()) return;
    rest.push_back(Conjunction(branch));
  }
  conjuncts.push_back(MakeLogical(ExprKind::kOr, std::move(rest)));
}

void AddConjuncts(const ExprPtr& condition, Exprs& conjuncts) {
  if (condition->kind == ExprKind::kOr) return AddDisjunction(condition, conjuncts);
  if (condition->kind == ExprKind::kAnd) {
    for (const ExprPtr& arg : condition->args) AddConjuncts(arg, conjuncts);
  } else if (!condition->IsConstant() || condition->constant.IsNull(0) || !condition->constant.Get<bool>(0)) {
    conjuncts.push_back(condition);
  }
}

bool IsHarmlessCall(const Expr& call) {
  static constexpr std::string_view kOverflowing[] = {"+", "*", "abs", "||"};
  if (call.args.empty() || FailsOnlyBySize(call)) return true;
  const Expr& last = *call.args.back();
  if (call.name == "cast") {
    const Type from = last.type;
    return call.type.id == TypeId::kText || (from.IsPointInTime() && call.type.IsPointInTime()) ||
           (from.IsNumber() && call.type.IsNumber() && from.id <= call.type.id);
  }
  if (call.name == "/" || call.name == "%") {
    return last.IsConstant() && last.type.IsInteger() &&
           (last.constant.IsNull(0) || last.constant.Get<int64_t>(0) != 0);
  }
  if (call.name == "-") return call.type.GetStorage() != Storage::kText;
  return std::ranges::find(kOverflowing, call.name) != std::end(kOverflowing);
}

bool IsNullWith(const Expr& expr, size_t from, size_t to) {
  if (expr.IsColumn()) return expr.column >= from && expr.column < to;
  return expr.kind == ExprKind::kCall && expr.strict &&
         std::ranges::any_of(expr.args, [&](const ExprPtr& arg) { return IsNullWith(*arg, from, to); });
}

}  // namespace

Exprs Conjuncts(const ExprPtr& condition) {
  Exprs conjuncts;
  if (condition) AddConjuncts(condition, conjuncts);
  return conjuncts;
}

ExprPtr Conjunction(Exprs conjuncts) {
  std::erase(conjuncts, nullptr);
  return conjuncts.empty() ? nullptr : MakeLogical(ExprKind::kAnd, std::move(conjuncts));
}

ExprPtr MakeBoolean(bool value) { return MakeConstant(Column::Of(TypeId::kBoolean, value)); }
ExprPtr MakeNull(Type type) { return MakeConstant(Column::Null(type)); }
ExprPtr MakeIsNull(const ExprPtr& value) { return MakeCall("is_null", {value}, {}); }
ExprPtr MakeNotDistinct(const ExprPtr& a, const ExprPtr& b) {
  return MakeNot(MakeCall("is_distinct_from", {a, b}, {}));
}
ExprPtr MakeTry(const ExprPtr& condition) { return MakeExpr({ExprKind::kTry, TypeId::kBoolean, {condition}}); }

ExprPtr MakeNot(const ExprPtr& condition) {
  return IsCall(*condition, "not") ? condition->args[0] : MakeCall("not", {condition}, {});
}

ExprPtr MakeNegation(const ExprPtr& condition) {
  if (!IsComparisonCall(*condition)) return MakeNot(condition);
  const size_t index = std::ranges::find(kComparisons, condition->name) - kComparisons;
  return MakeCall(kComparisons[index ^ 1], condition->args, condition->zone);
}

ExprPtr MakeCase(ExprPtr condition, ExprPtr result, ExprPtr otherwise) {
  const Type type = result->type;
  return MakeExpr({ExprKind::kCase, type, {std::move(condition), std::move(result), std::move(otherwise)}});
}

ExprPtr MakeCoalesce(ExprPtr value, ExprPtr otherwise) {
  const Type type = value->type;
  return MakeExpr({ExprKind::kCoalesce, type, {std::move(value), std::move(otherwise)}});
}

bool IsCall(const Expr& expr, std::string_view name) { return expr.kind == ExprKind::kCall && expr.name == name; }

bool IsComparisonCall(const Expr& expr) {
  return expr.kind == ExprKind::kCall && std::ranges::find(kComparisons, expr.name) != std::end(kComparisons);
}

bool Contains(const Expr& expr, ExprKind kind) {
  return AnyNode(expr, [kind](const Expr& node) { return node.kind == kind; });
}

bool ReadsOnly(const Expr& expr, size_t from, size_t to) {
  return !AnyNode(expr, [&](const Expr& node) { return node.IsColumn() && (node.column < from || node.column >= to); });
}

ExprPtr ShiftColumns(const ExprPtr& expr, ptrdiff_t by, size_t from) {
  if (!expr || by == 0) return expr;
  return Rewrite(expr, [&](const ExprPtr& node) {
    return node->IsColumn() && node->column >= from ? MakeColumnRef(node->column + by, node->type) : nullptr;
  });
}

Exprs ColumnRefs(const PlanColumns& columns, size_t first) {
  Exprs refs;
  for (const PlanColumn& column : columns) refs.push_back(MakeColumnRef(first++, column.type));
  return refs;
}

std::optional<Equality> AsEquality(const Expr& condition) {
  if (IsCall(condition, "=")) return Equality{{condition.args[0], condition.args[1]}, false};
  if (!IsCall(condition, "not") || !IsCall(*condition.args[0], "is_distinct_from")) return std::nullopt;
  return Equality{{condition.args[0]->args[0], condition.args[0]->args[1]}, true};
}

bool IsHarmless(const Expr& expr) {
  if (expr.is_volatile || (expr.kind == ExprKind::kCall && !IsHarmlessCall(expr))) return false;
  return expr.kind == ExprKind::kTry ||
         std::ranges::all_of(expr.args, [](const ExprPtr& arg) { return IsHarmless(*arg); });
}

bool RejectsNulls(const Expr& condition, size_t from, size_t to) {
  const auto rejects = [&](const ExprPtr& arg) { return RejectsNulls(*arg, from, to); };
  if (condition.kind == ExprKind::kAnd) return std::ranges::any_of(condition.args, rejects);
  if (condition.kind == ExprKind::kOr) return std::ranges::all_of(condition.args, rejects);
  const bool is_not_null = IsCall(condition, "not") && IsCall(*condition.args[0], "is_null");
  return IsNullWith(is_not_null ? *condition.args[0]->args[0] : condition, from, to);
}

}  // namespace tailrace
