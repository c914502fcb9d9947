#pragma once

#include <functional>
#include <map>
#include <optional>

#include "plan/query_binder.h"
#include "plan/rules/event_drafts.h"
#include "plan/rules/rule_names.h"

namespace tailrace {

// Binds one DEFINE, from left to right.
class DefinitionBinder {
 public:
  using TypeFinder = std::function<EventType(const ast::RuleEvent&)>;

  DefinitionBinder(QueryBinder& query, const RuleSet& set, TypeFinder find_type)
      : query_(query), set_(set), find_type_(std::move(find_type)) {}

  // Adds the inputs that it needs.
  RuleDefinition Bind(const ast::Rule& rule, size_t head, Plans& inputs);

 private:
  // A list of tests. Those of chosen events are run in this order.
  struct Place {
    size_t event = 0;
    bool sequel = false;

    auto operator<=>(const Place&) const = default;
  };

  std::vector<RuleTest>& TestsAt(Place place);
  Place AfterAllChoices() const;
  size_t BindEvent(RuleEvent::Role role, const ast::RuleEvent& written);
  void BindSpan(size_t event);
  void BindItem(const ast::RuleItem& item);
  void BindCondition(const ast::Expr& condition, Place place);
  bool BindParameter(const ast::Expr& condition, Place place);
  void DefineParameter(const ast::Name& name, ExprPtr value, Place place);
  void BindAggregate(size_t number, Place place);
  // Binds the aggregates in it, and checks its parameters.
  void Prepare(const ast::Expr& expr, Place place);
  ExprPtr BindExpr(const ast::Expr& expr, Place place, bool is_condition);
  Exprs BindOutputs(const RuleHead& head);

  QueryBinder& query_;
  const RuleSet& set_;
  TypeFinder find_type_;
  const ast::Rule* rule_ = nullptr;
  EventDrafts drafts_;
  RuleNames names_{drafts_};
  std::map<size_t, Place> known_at_;  // By event: where a chosen one has its values, and an aggregate its result.
  Place needed_;                      // The last of those that the item being bound depends on.
};

}  // namespace tailrace
