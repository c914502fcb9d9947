#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/ast.h"

// The syntax tree of a rule. In its expressions, the parameter $a is a column with that name, and an aggregate is a
// column with the name that AggregateColumn gives.
namespace tailrace::ast {

// Type(conditions), and where to look for it.
struct RuleEvent {
  Name type;
  std::optional<Name> alias;
  std::vector<Expr> conditions;
  std::optional<Expr> every;  // Timer(EVERY length)
  // WITHIN length FROM from, or BETWEEN from AND other. A terminator has neither.
  std::optional<Expr> within;
  Name from;
  std::optional<Name> other;
};

// What follows an AND.
struct RuleItem {
  enum class Kind : uint8_t { kEach, kLast, kFirst, kNot, kCondition };

  Kind kind = Kind::kCondition;
  int64_t rank = 1;  // The k of k-LAST and k-FIRST.
  RuleEvent event;
  Expr condition;
};

// function(Type(conditions).attribute WITHIN ...)
struct RuleAggregate {
  Name function;
  RuleEvent event;
  std::optional<Name> attribute;
  std::optional<Name> parameter;  // The $t of 45 < $t = Avg(...).
};

struct Rule {
  struct Attribute {
    Name name;
    TypeName type;
  };

  Name name;
  std::vector<Attribute> attributes;
  RuleEvent terminator;
  std::vector<RuleItem> items;
  std::vector<Assignment> assignments;
  std::vector<Name> consuming;
  std::vector<RuleAggregate> aggregates;
  std::vector<Name> unused_parameters;  // Those that are written only once.
};

inline std::string AggregateColumn(size_t number) { return "aggregate #" + std::to_string(number + 1); }

}  // namespace tailrace::ast
