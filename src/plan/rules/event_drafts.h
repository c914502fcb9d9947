#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "plan/rules/rule_set.h"
#include "sql/rule.h"

namespace tailrace {

// What the name of an event type stands for.
struct EventType {
  RuleSource::Kind kind = RuleSource::Kind::kInput;
  size_t rule = 0;
  Schema columns;  // Those that a rule can name. They come first.
  PlanPtr rows;    // Of an input.
  size_t time = 0;
};

// The events of a definition while it is bound. Expressions are then over all values that could be read, and Finish
// keeps those that are. What concerns one event alone is moved to where that event arrives.
class EventDrafts {
 public:
  struct Draft {
    RuleEvent event;
    const ast::RuleEvent* written = nullptr;
    EventType type;
    Exprs named;  // The value of each column that a rule can name.
    // These are over the columns of its type.
    Exprs filter;
    Exprs key;
    ExprPtr argument;
    std::optional<int64_t> period;
  };

  size_t Size() const { return drafts_.size(); }
  Draft& operator[](size_t event) { return drafts_[event]; }
  const Draft& operator[](size_t event) const { return drafts_[event]; }

  // Gives its number.
  size_t Add(RuleEvent::Role role, const ast::RuleEvent& written, EventType type);
  // The value that an aggregate gives.
  ExprPtr AddResult(size_t aggregate, Type type);
  // The events whose values or results it reads.
  std::vector<size_t> EventsIn(const Expr& expr) const;
  // Over the columns of the event's type. Null if it reads anything else.
  ExprPtr AsOwn(const ExprPtr& expr, size_t event) const;

  // As a filter, a key or a test.
  void AddCondition(size_t event, const ExprPtr& condition);
  // Each subquery becomes a value of the one event that it depends on, by preference `event`.
  ExprPtr LookUp(const ExprPtr& expr, size_t event);

  // Adds the inputs that it needs.
  RuleDefinition Finish(size_t rule, Exprs outputs, Plans& inputs);

 private:
  struct Value {
    size_t event;
    ExprPtr own;  // Null for the result of an aggregate.
    Field field;
  };

  ExprPtr AddValue(Value value);
  bool AddKey(size_t event, const Expr& condition);
  // With the event's own side of each of its keys in place of the other.
  ExprPtr ByOwnKeys(const ExprPtr& expr, size_t event);
  ExprPtr LookUpOne(const ExprPtr& subquery, size_t event);
  void PlaceSource(Draft& draft, RuleDefinition& definition, Plans& inputs) const;

  std::deque<Draft> drafts_;
  std::vector<Value> values_;
};

}  // namespace tailrace
