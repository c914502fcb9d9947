// The part of MatchScope that binds navigation, aggregates and the functions that describe a match.

#include <algorithm>

#include "functions/resolve_aggregate.h"
#include "plan/match/match_scope.h"

namespace tailrace {
namespace {

bool IsCallOf(const ast::Expr& expr, std::string_view one, std::string_view other) {
  return expr.kind == ast::Expr::Kind::kCall && (expr.text == one || expr.text == other);
}

bool IsSemantics(const ast::Expr& expr) { return IsCallOf(expr, "running", "final") && expr.args.size() == 1; }
bool IsLogical(const ast::Expr& expr) { return IsCallOf(expr, "first", "last"); }
bool IsPhysical(const ast::Expr& expr) { return IsCallOf(expr, "prev", "next"); }

void CheckArguments(const ast::Expr& call, size_t fewest, size_t most, std::string_view usage) {
  const bool is_plain = !call.distinct && !call.filter && call.order_by.empty() && !call.ignore_nulls && !call.over;
  if (is_plain && call.args.size() >= fewest && call.args.size() <= most) return;
  throw Error(sqlstate::kUndefinedFunction, "{0} is written {0}({1})", ToUpper(call.text), usage).At(call.offset);
}

void RefuseOtherDialects(const ast::Expr& call) {
  constexpr std::pair<std::string_view, std::string_view> kInstead[] = {{"lag", "PREV"},
                                                                        {"lead", "NEXT"},
                                                                        {"first_value", "FIRST"},
                                                                        {"last_value", "LAST"},
                                                                        {"listagg", "string_agg"},
                                                                        {"match_sequence_number", "count(*)"},
                                                                        {"match_proctime", "MATCH_ROWTIME()"}};
  for (const auto& [theirs, ours] : kInstead) {
    if (call.text != theirs) continue;
    throw Error(sqlstate::kUndefinedFunction, "a pattern has no function {}", ToUpper(theirs))
        .WithHint(fmt::format("Use {}.", ours));
  }
}

}  // namespace

Error NeedsOrderOfTime(std::string_view what) {
  return Error(sqlstate::kBadDefinition, "{} needs rows in order of time", what)
      .WithHint("Begin ORDER BY with a timestamp, a date or an integer, ascending.");
}

ExprPtr MatchScope::BindSpecialCall(const ast::Expr& call) {
  if (call.text == "classifier") return BindClassifier(call);
  if (call.text == "match_number" || IsCallOf(call, "match_rowtime", "timed_out")) return BindMatchFunction(call);
  if (!call.over) RefuseOtherDialects(call);
  const bool navigates = IsLogical(call) || IsPhysical(call);
  if (!navigates && !IsSemantics(call) && (!IsAggregate(call.text) || call.over)) return nullptr;
  if (!inside_.empty()) {
    throw Error(sqlstate::kGrouping, "{} cannot stand inside {}", ToUpper(call.text), ToUpper(inside_))
        .WithHint("Only FIRST and LAST can be nested, as the whole first argument of PREV or NEXT.");
  }
  if (IsSemantics(call)) return BindWithSemantics(call);
  ExprPtr bound = navigates ? BindNavigation(call) : BindAggregate(call);
  inside_.clear();
  final_ = false;
  return bound;
}

ExprPtr MatchScope::BindWithSemantics(const ast::Expr& call) {
  const ast::Expr& inner = call.args[0];
  if (!IsLogical(inner) && !IsAggregate(inner.text)) {
    throw Error(sqlstate::kSyntax, "{} goes before FIRST, LAST or an aggregate", ToUpper(call.text));
  }
  final_ = IsFinal(call);
  return Binder().Bind(inner);
}

bool MatchScope::IsFinal(const ast::Expr& semantics) const {
  if (semantics.text == "final" && defined_) {
    throw Error(sqlstate::kBadDefinition, "FINAL cannot be used in DEFINE, where the match is not complete yet");
  }
  return semantics.text == "final";
}

int64_t MatchScope::BindOffset(const ast::Expr& call, int64_t otherwise) {
  CheckArguments(call, 1, 2, "value [, offset]");
  if (call.args.size() == 1) return otherwise;
  const std::string clause = "the offset of " + ToUpper(call.text);
  const std::optional<Column> value = BindConstant(call.args[1], TypeId::kInteger, clause, query_.Context());
  const int64_t offset = value ? value->Get<int64_t>(0) : 1;
  if (offset < 0) throw Error(sqlstate::kBadParameter, "{} must not be negative", clause).At(call.args[1].offset);
  return offset;
}

ExprPtr MatchScope::BindNavigation(const ast::Expr& call) {
  MatchRow row{.from = MatchRow::From::kLast, .final = final_};
  const ast::Expr* inner = &call;
  if (IsPhysical(*inner)) {
    inside_ = inner->text;
    row.shift = BindOffset(*inner, 1) * (inner->text == "prev" ? -1 : 1);
    inner = &inner->args[0];
    if (IsSemantics(*inner) && IsLogical(inner->args[0])) {
      row.final = IsFinal(*inner);
      inner = &inner->args[0];
    }
  }
  if (IsLogical(*inner)) {
    inside_ = inner->text;
    if (inner->text == "first") row.from = MatchRow::From::kFirst;
    row.skip = BindOffset(*inner, 0);
    inner = &inner->args[0];
  }
  ExprPtr value = Binder().BindValue(*inner);
  const size_t set = SetRead({&value, 1}).value_or(0);
  // Without the row it is NULL, even if the expression would make something of NULLs.
  if (!value->IsColumn() || value->column >= scope_.items.size()) {
    value = MakeCase(MakeIsNull(Cell(set, position_)), MakeNull(value->type), value);
  }
  return AtRow(value, row);
}

ExprPtr MatchScope::BindAggregate(const ast::Expr& call) {
  inside_ = call.text;
  if (call.ignore_nulls)
    throw Error(sqlstate::kWrongObjectType, "IGNORE NULLS specified, but {} is not a window function", call.text);
  ExprBinder binder = Binder();
  AggregateRequest request = binder.BindRequest(call);
  if (!request.distinct && !request.within_group && DependsOnOrder(request.name)) {
    request.order.push_back({Cell(0, position_)});
  }
  MatchValue value{MatchValue::Kind::kAggregate};
  Exprs arguments;
  value.call = binder.Resolve(request, call, arguments, value.field.type);
  const bool counts_set =
      call.args.size() == 1 && call.args[0].kind == ast::Expr::Kind::kStar && call.args[0].qualifier;
  const size_t set =
      SetRead(arguments, counts_set ? std::optional(SetNamed(*call.args[0].qualifier)) : std::nullopt).value_or(0);
  value.row = {.from = MatchRow::From::kLast, .among = sets_[set].variables, .final = final_};
  for (const ExprPtr& argument : arguments) value.arguments.push_back(Detach(AtRow(argument, {})));

  std::string argument = set == 0 ? "*" : sets_[set].name + ".*";
  if (value.call.argument && arguments[*value.call.argument]->IsColumn()) {
    argument = value.arguments[*value.call.argument].values[0].field.name;
  } else if (value.call.argument) {
    argument = "... of " + argument;
  }
  value.field.name = fmt::format("{}{}({})", final_ ? "FINAL " : "", call.text, argument);
  return Add(std::move(value));
}

ExprPtr MatchScope::BindClassifier(const ast::Expr& call) const {
  CheckArguments(call, 0, 1, "[variable]");
  if (call.args.empty()) return Cell(0, classifier_);
  const ast::Expr& variable = call.args[0];
  if (variable.kind != ast::Expr::Kind::kColumn || variable.qualifier) CheckArguments(call, 0, 0, "[variable]");
  return Cell(SetNamed(variable.name), classifier_);
}

ExprPtr MatchScope::BindMatchFunction(const ast::Expr& call) {
  using enum MatchValue::Kind;
  // Flink names the time column in MATCH_ROWTIME.
  CheckArguments(call, 0, call.text == "match_rowtime" ? 1 : 0, "");
  const std::string name = ToUpper(call.text) + "()";
  if (call.text == "match_number") return Add({kMatchNumber, {name, TypeId::kBigInt}});
  if (defined_ || !inside_.empty()) {
    throw Error(sqlstate::kBadDefinition, "{} cannot be used in {}", name, defined_ ? "DEFINE" : ToUpper(inside_));
  }
  if (call.text == "timed_out") return Add({kTimedOut, {name, TypeId::kBoolean}});
  if (!time_type_) throw NeedsOrderOfTime(name);
  return Add({kMatchTime, {name, *time_type_}});
}

}  // namespace tailrace
