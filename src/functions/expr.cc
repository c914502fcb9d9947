#include "functions/expr.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "data/row_codec.h"
#include "data/value_text.h"
#include "functions/evaluator.h"

namespace tailrace {
namespace {

// Shared subtrees let a short text stand for a huge tree: each BETWEEN doubles its operand.
constexpr size_t kMaxNodes = 1'000'000;

std::string ConstantBytes(const Column& constant) {
  ByteWriter out;
  for (size_t row = 0; row < constant.Size(); ++row) PutRow(out, {&constant, 1}, row);
  return std::move(out.Bytes());
}

std::string CallText(const Expr& call, std::span<const std::string> args) {
  if (call.name == "cast") return fmt::format("{}::{}", args[0], call.type.Name());
  if (call.name == "in") return fmt::format("({} IN ({}))", args[0], args[1]);
  if (IsLetter(call.name[0])) return fmt::format("{}({})", call.name, Join(args, ", "));
  if (args.size() == 1) return fmt::format("({}{})", call.name, args[0]);
  return fmt::format("({} {} {})", args[0], call.name, args[1]);
}

}  // namespace

ExprPtr MakeExpr(Expr expr) {
  expr.hash = HashCombine(HashBytes(expr.IsConstant() ? ConstantBytes(expr.constant) : expr.name),
                          expr.column << 16 | static_cast<size_t>(expr.kind) << 8 | static_cast<size_t>(expr.type.id));
  expr.nodes = expr.depth = 1;
  for (const ExprPtr& arg : expr.args) {
    expr.hash = HashCombine(expr.hash, arg->hash);
    expr.nodes += arg->nodes;
    expr.is_volatile = expr.is_volatile || arg->is_volatile;
    expr.depth = std::max(expr.depth, arg->depth + 1);
  }
  if (expr.nodes > kMaxNodes) throw Error(sqlstate::kTooComplex, "an expression has over {} parts", kMaxNodes);

  if (!expr.args.empty() && !expr.IsPlaceholder() && !expr.is_volatile &&
      std::ranges::all_of(expr.args, [](const ExprPtr& arg) { return arg->IsConstant(); })) {
    const Batch one_row{.rows = 1};
    Evaluator evaluator(one_row, /*now=*/0);
    const Column value = evaluator.Evaluate(expr, AllRows(1));
    if (evaluator.TakeErrors().empty()) return MakeConstant(value);
  }
  return std::make_shared<const Expr>(std::move(expr));
}

ExprPtr MakeColumnRef(size_t column, Type type) {
  return MakeExpr({.kind = Expr::Kind::kColumn, .type = type, .column = column});
}

ExprPtr MakeConstant(Column value) {
  const Type type = value.GetType();
  return MakeExpr({.kind = Expr::Kind::kConstant, .type = type, .constant = std::move(value)});
}

ExprPtr MakeLogical(Expr::Kind kind, std::vector<ExprPtr> args) {
  if (args.size() == 1) return args[0];
  return MakeExpr({.kind = kind, .type = TypeId::kBoolean, .args = std::move(args)});
}

bool SameExpr(const Expr& a, const Expr& b) {
  if (&a == &b) return true;
  if (a.hash != b.hash || a.kind != b.kind || a.type != b.type || a.column != b.column || a.kernel != b.kernel ||
      a.zone != b.zone || a.detail != b.detail) {
    return false;
  }
  if (a.IsConstant()) return ConstantBytes(a.constant) == ConstantBytes(b.constant);
  return std::ranges::equal(a.args, b.args, [](const ExprPtr& x, const ExprPtr& y) { return SameExpr(*x, *y); });
}

bool AnyNode(const Expr& expr, const std::function<bool(const Expr&)>& test) {
  if (test(expr)) return true;
  for (const ExprPtr& arg : expr.args) {
    if (AnyNode(*arg, test)) return true;
  }
  return false;
}

void MarkColumns(const Expr& expr, std::vector<bool>& used) {
  if (expr.IsColumn()) used[expr.column] = true;
  for (const ExprPtr& arg : expr.args) MarkColumns(*arg, used);
}

ExprPtr Rewrite(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& replace) {
  if (ExprPtr replacement = replace(expr)) return replacement;
  std::vector<ExprPtr> args;
  args.reserve(expr->args.size());
  for (const ExprPtr& arg : expr->args) args.push_back(Rewrite(arg, replace));
  if (args == expr->args) return expr;
  Expr copy = *expr;
  copy.args = std::move(args);
  return MakeExpr(std::move(copy));
}

ExprPtr Substitute(const ExprPtr& expr, std::span<const ExprPtr> columns) {
  return Rewrite(expr, [&](const ExprPtr& node) { return node->IsColumn() ? columns[node->column] : nullptr; });
}

std::string ExprText(const Expr& expr, std::span<const std::string> column_names) {
  std::vector<std::string> parts;
  parts.reserve(expr.args.size());
  for (const ExprPtr& arg : expr.args) parts.push_back(ExprText(*arg, column_names));
  switch (expr.kind) {
    case Expr::Kind::kColumn:
      return column_names[expr.column];
    case Expr::Kind::kConstant:
      for (size_t row = 0; row < expr.constant.Size(); ++row) parts.push_back(LiteralText(expr.constant, row));
      return Join(parts, ", ");
    case Expr::Kind::kNow:
      return "now()";
    case Expr::Kind::kCall:
      return CallText(expr, parts);
    case Expr::Kind::kAnd:
      return "(" + Join(parts, " AND ") + ")";
    case Expr::Kind::kOr:
      return "(" + Join(parts, " OR ") + ")";
    case Expr::Kind::kCoalesce:
      return "coalesce(" + Join(parts, ", ") + ")";
    case Expr::Kind::kTry:
      return "unless_failing(" + parts[0] + ")";
    case Expr::Kind::kParameter:
    case Expr::Kind::kAggregate:
    case Expr::Kind::kOver:
    case Expr::Kind::kSubquery:
    case Expr::Kind::kTableFunction:
      return fmt::format("${}", expr.column);
    case Expr::Kind::kCase: {
      std::string text = "CASE";
      for (size_t i = 0; i + 1 < parts.size(); i += 2) text += fmt::format(" WHEN {} THEN {}", parts[i], parts[i + 1]);
      return fmt::format("{} ELSE {} END", text, parts.back());
    }
  }
  TR_UNREACHABLE();
}

}  // namespace tailrace
