#include "plan/rules/definition_binder.h"

#include <algorithm>

#include "functions/resolve_aggregate.h"
#include "plan/bind_length.h"
#include "plan/rules/rule_timer.h"
#include "plan/subqueries.h"
#include "sql/parser.h"

namespace tailrace {
namespace {

using EventRole = RuleEvent::Role;

constexpr std::string_view kClause = "a rule";

bool IsRuleParameter(const ast::Expr& expr) {
  return expr.kind == ast::Expr::Kind::kColumn && !expr.name.quoted && expr.name.text.starts_with('$');
}

int64_t BindRuleLength(const ast::Expr& written, std::string_view clause, Type time, BindContext& context) {
  const std::string hint = time.IsInteger() ? fmt::format("The event time is an integer, so write {} 100.", clause)
                                            : fmt::format("Write {0} 5 min, or {0} 300 ms.", clause);
  return BindPositiveLength(written, time.IsInteger(), fmt::format("the length after {}", clause), hint, context,
                            INT64_MAX);
}

bool DependsOnMoment(const Expr& node) {
  if (node.kind != Expr::Kind::kSubquery) return node.is_volatile || node.kind == Expr::Kind::kNow;
  return std::ranges::any_of(NodesOf(*SubqueryOf(node).plan),
                             [](const Plan* part) { return AnyExpression(*part, DependsOnMoment); });
}

void CheckRuleExpr(const Expr& expr) {
  // Each parameter can stand for a deep expression.
  if (expr.depth > size_t{2} * kMaxNesting) throw Error(sqlstate::kTooComplex, "parameters are nested too deeply");
  if (!AnyNode(expr, DependsOnMoment)) return;
  throw Error(sqlstate::kNotSupported, "a rule cannot use now() or a volatile function")
      .WithHint("Its result depends only on its events. For the present, use the time of the terminator.");
}

}  // namespace

RuleDefinition DefinitionBinder::Bind(const ast::Rule& rule, size_t head, Plans& inputs) {
  rule_ = &rule;
  BindEvent(EventRole::kTerminator, rule.terminator);
  for (const ast::RuleItem& item : rule.items) BindItem(item);
  Exprs outputs = BindOutputs(set_.heads[head]);
  for (const ast::Name& name : rule.consuming) {
    // A terminator is used only once anyway.
    if (const size_t event = names_.FindEvent(name, drafts_.Size()); event > 0) drafts_[event].event.consumed = true;
  }
  return drafts_.Finish(head, std::move(outputs), inputs);
}

std::vector<RuleTest>& DefinitionBinder::TestsAt(Place place) {
  RuleEvent& event = drafts_[place.event].event;
  return place.sequel ? event.sequel : event.tests;
}

DefinitionBinder::Place DefinitionBinder::AfterAllChoices() const {
  size_t event = drafts_.Size() - 1;
  while (!drafts_[event].event.IsChosen()) --event;
  return {event, /*sequel=*/true};
}

size_t DefinitionBinder::BindEvent(EventRole role, const ast::RuleEvent& written) {
  if (written.alias) names_.CheckAlias(*written.alias);
  if (role != EventRole::kTerminator && IsTimer(written.type)) {
    throw Error(sqlstate::kBadDefinition, "a timer can only be the terminator")
        .WithHint("A stream of that name is written in double quotes.")
        .At(written.type.offset);
  }
  const size_t event = drafts_.Add(role, written, find_type_(written));
  if (drafts_[event].event.IsChosen()) known_at_[event] = {event};
  if (written.every)
    drafts_[event].period = BindRuleLength(*written.every, "EVERY", set_.instant_type, query_.Context());
  if (role != EventRole::kTerminator) BindSpan(event);
  for (const ast::Expr& condition : written.conditions) BindCondition(condition, {event});
  return event;
}

void DefinitionBinder::BindSpan(size_t event) {
  const ast::RuleEvent& written = *drafts_[event].written;
  RuleSpan& span = drafts_[event].event.span;
  span.from = names_.FindEvent(written.from, event);
  int64_t reach = drafts_[span.from].event.reach;
  if (written.other) {
    span.other = names_.FindEvent(*written.other, event);
    if (span.other == span.from)
      throw Error(sqlstate::kBadDefinition, "nothing lies between an event and itself").At(written.other->offset);
    reach = std::max(reach, drafts_[*span.other].event.reach);
  } else {
    span.within = BindRuleLength(*written.within, "WITHIN", set_.instant_type, query_.Context());
    if (__builtin_add_overflow(reach, span.within, &reach))
      throw Error(sqlstate::kOutOfRange, "the lengths after WITHIN add up to more than any time")
          .At(written.within->offset);
  }
  drafts_[event].event.reach = reach;
  needed_ = std::max(needed_, Place{std::max(span.from, span.other.value_or(0))});
}

void DefinitionBinder::BindItem(const ast::RuleItem& item) {
  using Kind = ast::RuleItem::Kind;
  if (item.kind == Kind::kCondition) return BindCondition(item.condition, AfterAllChoices());
  needed_ = {};
  constexpr EventRole kRoles[] = {EventRole::kEach, EventRole::kLast, EventRole::kFirst, EventRole::kNot};
  const size_t event = BindEvent(kRoles[static_cast<size_t>(item.kind)], item.event);
  drafts_[event].event.rank = item.rank;
  // A negation is tested as soon as it can be, so that LAST and FIRST pass over the candidates that it rejects.
  if (item.kind == Kind::kNot) TestsAt(needed_).push_back({.event = event});
}

void DefinitionBinder::BindCondition(const ast::Expr& condition, Place place) {
  if (condition.kind == ast::Expr::Kind::kAnd) {
    for (const ast::Expr& conjunct : condition.args) BindCondition(conjunct, place);
    return;
  }
  if (BindParameter(condition, place)) return;
  const ExprPtr bound = BindExpr(condition, place, /*is_condition=*/true);
  if (place.sequel) return TestsAt(place).push_back({bound});
  drafts_.AddCondition(place.event, bound);
}

bool DefinitionBinder::BindParameter(const ast::Expr& condition, Place place) {
  if (condition.kind != ast::Expr::Kind::kCall || condition.text != "=") return false;
  for (const size_t side : {1, 0}) {
    const ast::Expr& parameter = condition.args[side];
    if (!IsRuleParameter(parameter) || names_.IsDefined(parameter.name)) continue;
    DefineParameter(parameter.name, BindExpr(condition.args[1 - side], place, /*is_condition=*/false), place);
    return true;
  }
  return false;
}

void DefinitionBinder::DefineParameter(const ast::Name& name, ExprPtr value, Place place) {
  if (!drafts_[place.event].event.IsChosen()) {
    throw Error(sqlstate::kUndefinedObject,
                "parameter {} has no value yet, and a negation or an aggregate cannot give it one", name.text)
        .WithHint(
            fmt::format("Write attribute = {} in the terminator, or in an EACH, LAST or FIRST before this.", name.text))
        .At(name.offset);
  }
  names_.Define(name.text, std::move(value));
}

void DefinitionBinder::BindAggregate(size_t number, Place place) {
  const ast::RuleAggregate& written = rule_->aggregates[number];
  AggregateRequest request{.name = ToLower(written.function.text), .zone = query_.Context().Zone()};
  if (!IsAggregate(request.name)) {
    throw Error(sqlstate::kUndefinedFunction, "aggregate {} does not exist", written.function.text)
        .WithHint("There are Count, Sum, Avg, Min, Max and SQL's other aggregates of one argument.");
  }
  if (!written.attribute && request.name != "count") {
    throw Error(sqlstate::kUndefinedFunction, "{} needs an attribute", written.function.text)
        .WithHint(
            fmt::format("Write {}({}(...).attribute WITHIN ...).", written.function.text, written.event.type.text));
  }
  const size_t event = BindEvent(EventRole::kAggregate, written.event);
  EventDrafts::Draft& draft = drafts_[event];
  if (written.attribute) {
    Scope scope;
    for (const Field& column : draft.type.columns) scope.items.push_back({column.name, column.type});
    request.args = {scope.Reference(scope.Find(*written.attribute))};
  }
  const ResolvedAggregate resolved = ResolveAggregate(request);
  draft.event.call = resolved.call;
  draft.argument = resolved.argument;
  if (resolved.argument) draft.event.call.argument = 0;
  const ExprPtr result =
      drafts_.AddResult(event, AggregateType(draft.event.call, resolved.argument ? resolved.argument->type : Type()));
  TestsAt(place).push_back({.event = event});
  if (drafts_[place.event].event.IsChosen()) known_at_[event] = place;
  names_.Define(ast::AggregateColumn(number), result);
  if (written.parameter) DefineParameter(*written.parameter, result, place);
}

void DefinitionBinder::Prepare(const ast::Expr& expr, Place place) {
  for (const ast::Expr& arg : expr.args) Prepare(arg, place);
  if (IsRuleParameter(expr) && !names_.IsDefined(expr.name)) {
    throw Error(sqlstate::kUndefinedObject, "parameter {} has no value yet", expr.name.text)
        .WithHint(fmt::format("Its first use gives it one, and has to be a condition of its own: attribute = {}.",
                              expr.name.text))
        .At(expr.offset);
  }
  if (expr.kind != ast::Expr::Kind::kColumn || !expr.name.quoted) return;
  for (size_t number = 0; number < rule_->aggregates.size(); ++number) {
    const ast::RuleAggregate& aggregate = rule_->aggregates[number];
    if (expr.offset != aggregate.parameter.value_or(aggregate.function).offset) continue;
    try {
      BindAggregate(number, place);
    } catch (const Error& error) {
      throw error.At(expr.offset);
    }
  }
}

ExprPtr DefinitionBinder::BindExpr(const ast::Expr& expr, Place place, bool is_condition) {
  try {
    Prepare(expr, place);
    const RuleNames::Visible visible = names_.Within(place.sequel ? std::nullopt : std::optional(place.event));
    ExprBinder binder(visible.scope, query_, kClause);
    ExprPtr bound = is_condition ? binder.BindAs(expr, TypeId::kBoolean) : binder.BindValue(expr);
    bound = Substitute(bound, visible.meanings);
    CheckRuleExpr(*bound);
    bound = drafts_.LookUp(bound, place.sequel ? 0 : place.event);
    for (const size_t event : drafts_.EventsIn(*bound)) {
      if (known_at_.contains(event)) needed_ = std::max(needed_, known_at_.at(event));
    }
    return bound;
  } catch (Error& error) {
    const auto is_there = [&](const ast::RuleAggregate& one) { return error.offset == one.function.offset; };
    if (error.state == sqlstate::kUndefinedColumn && std::ranges::any_of(rule_->aggregates, is_there)) {
      throw Error(sqlstate::kNotSupported, "an aggregate of events cannot stand inside a subquery")
          .WithHint("Compare it with the subquery's result.")
          .At(error.offset.value_or(expr.offset));
    }
    if (error.state == sqlstate::kGrouping && error.message.ends_with(kClause))
      error.hint = "An aggregate names its events and their span: Avg(Temp().value WITHIN 5 min FROM Smoke).";
    if (error.state == sqlstate::kAmbiguousColumn && error.hint.empty())
      error.hint = "Give the events names of their own with AS, and write name.attribute.";
    throw error.At(expr.offset);
  }
}

Exprs DefinitionBinder::BindOutputs(const RuleHead& head) {
  Scope attributes;
  for (const Field& attribute : head.attributes) attributes.items.push_back({attribute.name, attribute.type});
  Exprs outputs(head.attributes.size());
  for (const ast::Assignment& assignment : rule_->assignments) {
    const size_t i = attributes.Find(assignment.column);
    if (outputs[i]) {
      throw Error(sqlstate::kSyntax, "attribute \"{}\" is given a value twice", assignment.column.text)
          .At(assignment.column.offset);
    }
    ast::Expr cast{.kind = ast::Expr::Kind::kCast, .offset = assignment.value.offset, .args = {assignment.value}};
    cast.type = {head.attributes[i].type, rule_->attributes[i].type.max_length};
    outputs[i] = BindExpr(cast, AfterAllChoices(), /*is_condition=*/false);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]) continue;
    throw Error(sqlstate::kBadDefinition, "attribute \"{}\" is given no value", head.attributes[i].name)
        .WithHint(fmt::format("Write WHERE {} = ...", head.attributes[i].name))
        .At(rule_->attributes[i].name.offset);
  }
  return outputs;
}

}  // namespace tailrace
