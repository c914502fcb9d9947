#include "plan/bind_expr.h"

#include <algorithm>

#include "data/decimal.h"
#include "data/interval.h"
#include "data/number_text.h"
#include "functions/cast.h"
#include "functions/resolve.h"
#include "functions/resolve_aggregate.h"

namespace tailrace {
namespace {

using Kind = ast::Expr::Kind;

ExprPtr NumberLiteral(const std::string& text) {
  if (const std::optional<int64_t> value = ParseInteger(text)) {
    const bool small = *value == static_cast<int32_t>(*value);
    return MakeConstant(Column::Of(small ? TypeId::kInteger : TypeId::kBigInt, *value));
  }
  if (const std::optional<Decimal> value = ParseDecimal(text)) {
    return MakeConstant(Column::Of(value->NarrowestType(), value->digits));
  }
  if (const std::optional<double> value = ParseDouble(text)) return MakeConstant(Column::Of(TypeId::kDouble, *value));
  throw Error(sqlstate::kOutOfRange, "the number {} is out of range", Excerpt(text));
}

ExprPtr MakeCase(ExprPtr condition, ExprPtr result, ExprPtr otherwise) {
  const Type type = result->type;
  return MakeExpr({Expr::Kind::kCase, type, {std::move(condition), std::move(result), std::move(otherwise)}});
}

// The text of an argument that is a quoted literal.
std::string LiteralOf(const Expr& arg) {
  if (!arg.IsConstant() || arg.type.GetStorage() != Storage::kText || arg.constant.IsNull(0)) return "";
  return ToLower(arg.constant.Get<std::string_view>(0));
}

bool HasFraction(const std::string& unit) {
  const std::optional<Interval> length = FindIntervalUnit(unit);
  return !length ? unit.empty() || unit == "epoch" : length->micros == kSecond || length->micros == kMillisecond;
}

bool SameOrBothNull(const ExprPtr& a, const ExprPtr& b) { return a && b ? SameExpr(*a, *b) : a == b; }

}  // namespace

Scope Scope::Of(const PlanColumns& columns, std::string table) {
  Scope scope{std::move(table)};
  for (const PlanColumn& column : columns) scope.items.push_back({column.name, column.type});
  return scope;
}

std::optional<size_t> Scope::TryFind(const ast::Name& name) const {
  std::vector<size_t> found;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!items[i].hidden && name.Matches(items[i].name)) found.push_back(i);
  }
  if (found.size() > 1) {
    throw Error(sqlstate::kAmbiguousColumn, "column reference \"{}\" is ambiguous", name.text).At(name.offset);
  }
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

size_t Scope::Find(const ast::Name& name) const {
  if (const std::optional<size_t> index = TryFind(name)) return *index;
  std::vector<std::string> names;
  for (const Item& item : items) {
    if (!item.hidden) names.push_back(item.name);
  }
  std::string hint = DidYouMean(name.text, names);
  if (hint.empty() && !names.empty() && names.size() <= 30) hint = fmt::format("There are: {}.", Join(names, ", "));
  throw Error(sqlstate::kUndefinedColumn, "column \"{}\" does not exist", name.text).WithHint(hint).At(name.offset);
}

void Scope::CheckQualifier(const std::optional<ast::Name>& qualifier) const {
  if (!qualifier || qualifier->Matches(table)) return;
  throw Error(sqlstate::kUndefinedTable, "missing FROM-clause entry for table \"{}\"", qualifier->text)
      .WithHint(DidYouMean(qualifier->text, {&table, 1}))
      .At(qualifier->offset);
}

ExprPtr ExprBinder::Bind(const ast::Expr& expr) {
  try {
    return BindNode(expr);
  } catch (Error& error) {
    error.offset = error.offset.value_or(expr.offset);
    throw;
  }
}

ExprPtr ExprBinder::BindValue(const ast::Expr& expr) {
  const ExprPtr value = Bind(expr);
  return value->type.id == TypeId::kUnknown ? MakeCast(value, TypeId::kText, zone_) : value;
}

ExprPtr ExprBinder::BindAs(const ast::Expr& expr, Type type) {
  const ExprPtr value = Bind(expr);
  const Type found = value->type;
  try {
    if (found == type || found.id == TypeId::kUnknown || (found.IsInteger() && type.IsNumber()) ||
        (found.IsPointInTime() && type.IsPointInTime())) {
      return MakeCast(value, type, zone_);
    }
    throw Error(sqlstate::kTypeMismatch, "argument of {} must be type {}, not type {}", clause_, type.Name(),
                found.Name());
  } catch (const Error& error) {
    throw error.At(expr.offset);
  }
}

ExprPtr ExprBinder::BindNode(const ast::Expr& expr) {
  switch (expr.kind) {
    case Kind::kNull:
    case Kind::kDefault:
      return MakeConstant(Column::Null(TypeId::kUnknown));
    case Kind::kBoolean:
      return MakeConstant(Column::Of(TypeId::kBoolean, expr.text == "true"));
    case Kind::kNumber:
      return NumberLiteral(expr.text);
    case Kind::kString:
      return MakeConstant(Column::Of(TypeId::kUnknown, expr.text));
    case Kind::kColumn: {
      scope_.CheckQualifier(expr.qualifier);
      const size_t index = scope_.Find(expr.name);
      return MakeColumnRef(index, scope_.items[index].type);
    }
    case Kind::kStar:
      throw Error(sqlstate::kSyntax, "* is allowed only in a select list and in count(*)");
    case Kind::kCall:
      return BindCall(expr);
    case Kind::kCast:
      return BindCast(expr);
    case Kind::kAnd:
    case Kind::kOr:
      return BindLogical(expr);
    case Kind::kCase:
    case Kind::kSimpleCase:
      return BindCase(expr);
    case Kind::kIn:
      return BindIn(expr);
    case Kind::kBetween:
      return BindBetween(expr);
    default:
      throw Error(sqlstate::kNotSupported, "this expression is not supported yet");
  }
  TR_UNREACHABLE();
}

std::vector<ExprPtr> ExprBinder::BindArgs(const ast::Expr& expr) {
  std::vector<ExprPtr> args;
  args.reserve(expr.args.size());
  for (const ast::Expr& arg : expr.args) args.push_back(Bind(arg));
  return args;
}

ExprPtr ExprBinder::BindLogical(const ast::Expr& expr) {
  std::vector<ExprPtr> args;
  args.reserve(expr.args.size());
  for (const ast::Expr& arg : expr.args) args.push_back(BindAs(arg, TypeId::kBoolean));
  return MakeLogical(expr.kind == Kind::kAnd ? Expr::Kind::kAnd : Expr::Kind::kOr, std::move(args));
}

ExprPtr ExprBinder::BindCall(const ast::Expr& call) {
  if (IsAggregate(call.text)) return BindAggregate(call);
  if (call.distinct || call.filter) {
    throw Error(sqlstate::kWrongObjectType, "{} specified, but {} is not an aggregate function",
                call.distinct ? "DISTINCT" : "FILTER", call.text);
  }
  return MakeFunction(call.text, BindArgs(call));
}

ExprPtr ExprBinder::MakeFunction(const std::string& name, std::vector<ExprPtr> args) const {
  if ((name == "now" || name == "mz_now") && args.empty()) return MakeExpr({Expr::Kind::kNow, TypeId::kTimestampTz});
  if (name == "proctime") {
    throw Error(sqlstate::kNotSupported, "PROCTIME() can only be the whole of a computed column")
        .WithHint("Declare it in CREATE STREAM: arrived AS (PROCTIME()).");
  }
  if (name == "not" && args.size() == 1 && args[0]->type != Type() && args[0]->type.id != TypeId::kBoolean) {
    throw Error(sqlstate::kTypeMismatch, "argument of NOT must be type boolean, not type {}", args[0]->type.Name());
  }
  if (name == "coalesce" && !args.empty()) {
    const Type type = Unify(args, "COALESCE", zone_);
    return MakeExpr({Expr::Kind::kCoalesce, type, std::move(args)});
  }
  if (name == "nullif" && args.size() == 2) {
    const ExprPtr equal = MakeCall("=", args, zone_);
    const ExprPtr value = args[0]->type.id == TypeId::kUnknown ? MakeCast(args[0], *CommonType(args), zone_) : args[0];
    return MakeCase(equal, MakeConstant(Column::Null(value->type)), value);
  }
  if (name == "extract" && args.size() == 2 && !HasFraction(LiteralOf(*args[0]))) {
    return MakeCall("extract_whole", std::move(args), zone_);
  }
  ExprPtr result = MakeCall(name, args, zone_);
  const bool rounds = (name == "round" || name == "trunc") && args.size() == 2 && result->type.id == TypeId::kDecimal;
  if (rounds && args[1]->IsConstant() && args[1]->type.IsInteger() && !args[1]->constant.IsNull(0)) {
    const int room = kMaxPrecision - (result->type.precision - result->type.scale);
    const auto places = static_cast<int>(std::clamp<int64_t>(args[1]->constant.Get<int64_t>(0), 0, room));
    const int precision = std::clamp(result->type.precision - result->type.scale + places, 1, kMaxPrecision);
    return MakeCast(result, Type::Decimal(precision, places), zone_);
  }
  return result;
}

ExprPtr ExprBinder::BindAggregate(const ast::Expr& call) {
  if (aggregates_ == nullptr) throw Error(sqlstate::kGrouping, "aggregate functions are not allowed in {}", clause_);
  ExprBinder inner(scope_, zone_, "the argument of an aggregate");
  AggregateRequest request{
      .name = call.text, .within_group = call.within_group, .distinct = call.distinct, .zone = zone_};
  if (call.args.size() != 1 || call.args[0].kind != Kind::kStar) request.args = inner.BindArgs(call);
  for (const auto& [key, descending, nulls_first] : call.order_by) {
    request.order.push_back({inner.Bind(key), descending, nulls_first.value_or(descending)});
  }
  const ResolvedAggregate resolved = ResolveAggregate(request);

  BoundAggregate bound{resolved.call, resolved.argument};
  if (call.filter) bound.filter = ExprBinder(scope_, zone_, "FILTER").BindAs(*call.filter, TypeId::kBoolean);
  if (bound.filter && bound.argument && !bound.argument->args.empty()) {  // It must not fail for a row left out.
    bound.argument = MakeCase(bound.filter, bound.argument, MakeConstant(Column::Null(bound.argument->type)));
  }
  const Type type = AggregateType(bound.call, bound.argument ? bound.argument->type : Type());
  const auto same = [&](const BoundAggregate& other) {
    return other.call == bound.call && SameOrBothNull(other.argument, bound.argument) &&
           SameOrBothNull(other.filter, bound.filter);
  };
  const size_t index = std::ranges::find_if(*aggregates_, same) - aggregates_->begin();
  if (index == aggregates_->size()) aggregates_->push_back(std::move(bound));
  return MakeColumnRef(scope_.items.size() + index, type);
}

ExprPtr ExprBinder::BindCast(const ast::Expr& expr) {
  ExprPtr cast = MakeCast(Bind(expr.args[0]), expr.type.type, zone_);
  if (!expr.type.max_length) return cast;
  return MakeCall("left", {cast, MakeConstant(Column::Of(TypeId::kBigInt, *expr.type.max_length))}, zone_);
}

ExprPtr ExprBinder::BindCase(const ast::Expr& expr) {
  const ExprPtr operand = expr.kind == Kind::kSimpleCase ? BindValue(expr.args[0]) : nullptr;
  std::vector<ExprPtr> conditions;
  std::vector<ExprPtr> results;
  for (size_t i = operand ? 1 : 0; i + 1 < expr.args.size(); i += 2) {
    conditions.push_back(operand ? MakeCall("=", {operand, Bind(expr.args[i])}, zone_)
                                 : BindAs(expr.args[i], TypeId::kBoolean));
    results.push_back(Bind(expr.args[i + 1]));
  }
  results.push_back(Bind(expr.args.back()));
  const Type type = Unify(results, "CASE", zone_);
  std::vector<ExprPtr> args;
  for (size_t i = 0; i < conditions.size(); ++i) args.insert(args.end(), {conditions[i], results[i]});
  args.push_back(results.back());
  return MakeExpr({Expr::Kind::kCase, type, std::move(args)});
}

ExprPtr ExprBinder::BindIn(const ast::Expr& expr) {
  const std::vector<ExprPtr> args = BindArgs(expr);
  return MakeIn(args[0], std::span(args).subspan(1), zone_);
}

ExprPtr ExprBinder::BindBetween(const ast::Expr& expr) {
  const std::vector<ExprPtr> args = BindArgs(expr);
  const auto between = [&](const ExprPtr& low, const ExprPtr& high) {
    return MakeLogical(Expr::Kind::kAnd,
                       {MakeCall(">=", {args[0], low}, zone_), MakeCall("<=", {args[0], high}, zone_)});
  };
  if (!expr.symmetric) return between(args[1], args[2]);
  return MakeLogical(Expr::Kind::kOr, {between(args[1], args[2]), between(args[2], args[1])});
}

Type Unify(std::span<ExprPtr> values, std::string_view construct, const TimeZone& zone) {
  const std::optional<Type> type = CommonType(values);
  if (!type) {
    std::vector<std::string> names;
    for (const ExprPtr& value : values) {
      const std::string name = value->type.Name();
      if (value->type != Type() && std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
    throw Error(sqlstate::kTypeMismatch, "{} types {} cannot be matched", construct, Join(names, " and "));
  }
  for (ExprPtr& value : values) value = MakeCast(value, *type, zone);
  return *type;
}

Column BindConstant(const ast::Expr& expr, Type type, std::string_view clause, const TimeZone& zone, int64_t now) {
  try {
    Column value = EvaluateConstant(*ExprBinder(Scope(), zone, clause).BindAs(expr, type), now);
    if (value.IsNull(0)) throw Error(sqlstate::kNullNotAllowed, "argument of {} must not be NULL", clause);
    return value;
  } catch (const Error& error) {
    throw error.At(expr.offset);
  }
}

std::string DefaultColumnName(const ast::Expr& expr, const Scope& scope) {
  static constexpr std::string_view kOperatorsByName[] = {"not",  "is_null", "is_distinct_from",
                                                          "like", "ilike",   "similar_to"};
  constexpr std::string_view kNone = "?column?";
  if (expr.kind == Kind::kColumn) return scope.items[scope.Find(expr.name)].name;
  if (expr.kind == Kind::kCase || expr.kind == Kind::kSimpleCase) return "case";
  if (expr.kind == Kind::kCast) {
    const std::string inner = DefaultColumnName(expr.args[0], scope);
    return inner != kNone ? inner : Type(expr.type.type.id).Name();
  }
  const bool named = expr.kind == Kind::kCall && IsLetter(expr.text[0]) &&
                     std::ranges::find(kOperatorsByName, expr.text) == std::end(kOperatorsByName);
  return named ? expr.text : std::string(kNone);
}

}  // namespace tailrace
