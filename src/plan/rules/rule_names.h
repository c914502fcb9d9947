#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/rules/event_drafts.h"
#include "plan/scope.h"

namespace tailrace {

// What the names in a definition stand for: its events, their attributes, its parameters and its aggregates.
class RuleNames {
 public:
  // A scope, and the value behind each of its items.
  struct Visible {
    Scope scope;
    Exprs meanings;
  };

  explicit RuleNames(const EventDrafts& drafts) : drafts_(drafts) {}

  // Among the chosen events before `end`, by alias or else by type.
  size_t FindEvent(const ast::Name& name, size_t end) const;
  void CheckAlias(const ast::Name& alias) const;

  // Of a parameter or an aggregate.
  void Define(const std::string& name, ExprPtr value) { defined_.push_back({name, std::move(value)}); }
  bool IsDefined(const ast::Name& name) const;

  // In the conditions of an event, a bare name is an attribute of that event. Elsewhere it is one of any chosen event.
  Visible Within(std::optional<size_t> event) const;

 private:
  struct Defined {
    std::string name;
    ExprPtr value;
  };

  const EventDrafts& drafts_;
  std::vector<Defined> defined_;
};

}  // namespace tailrace
