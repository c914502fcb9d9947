#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/predicates.h"

// What a RuleNode says. The expressions of a definition are over its *values*: what it reads of each of its events, and
// the results of its aggregates.
namespace tailrace {

// Where the events at one place of a definition come from. They arrive as their time, their key, and their values.
struct RuleSource {
  enum class Kind : uint8_t { kInput, kRule, kTimer };

  Kind kind = Kind::kInput;
  size_t number = 0;  // Of an input of the node, or of a rule of the set.
  // An input is filtered and has these columns already. Otherwise they are over a rule's instant and attributes, or
  // over the time of a tick.
  ExprPtr filter;
  Exprs outputs;
  Schema columns;
};

// An open interval of time: up to an event and `within` long, or between two events.
struct RuleSpan {
  size_t from = 0;
  std::optional<size_t> other;
  int64_t within = 0;
};

// A condition. Without one it is an event: a negation, which must find nothing, or an aggregate, which is computed now.
struct RuleTest {
  ExprPtr condition;
  size_t event = 0;
};

struct RuleEvent {
  enum class Role : uint8_t { kTerminator, kEach, kLast, kFirst, kNot, kAggregate };

  // Whether it is part of a match.
  bool IsChosen() const { return role < Role::kNot; }
  size_t CountValues() const { return source.columns.size() - 1 - key.size(); }

  Role role = Role::kTerminator;
  std::string name;
  RuleSource source;
  Exprs key;  // What the key of a candidate has to equal.
  size_t first_value = 0;
  RuleSpan span;
  int64_t reach = 0;             // A candidate is less than this much older than the terminator.
  int64_t rank = 1;              // LAST and FIRST take the candidate that is the so-manieth to pass.
  std::vector<RuleTest> tests;   // Where one fails, the next candidate is tried.
  std::vector<RuleTest> sequel;  // Where one fails, the choice has been made, and comes to nothing.
  bool consumed = false;
  AggregateCall call;  // Its argument, if it has one, is the first of the event's values.
  size_t result = 0;   // The value that the aggregate gives.
};

// It ticks so long after each multiple of `cycle`.
struct RuleTimer {
  int64_t cycle = 1;
  std::vector<int64_t> offsets;  // Ascending, and less than the cycle. None if the terminator is no timer.
};

// One DEFINE.
struct RuleDefinition {
  size_t rule = 0;
  std::vector<RuleEvent> events;  // The terminator, and then the others as they are written.
  RuleTimer timer;
  Schema values;
  Exprs outputs;  // The rule's attributes.
};

struct RuleHead {
  std::string name;
  Schema attributes;
};

struct RuleSet {
  // The instant, and the attributes of each rule in turn. With several rules, a last column has the number of the one
  // that gives the row, and the attributes of the others are NULL.
  Schema Columns() const;
  // The instant and one rule's attributes, among those.
  ColumnList ColumnsOf(size_t rule) const;

  std::vector<RuleHead> heads;
  std::vector<RuleDefinition> definitions;
  Type instant_type;
  ColumnList clocks;  // If there is a timer: the inputs that have the time of every row of a stream, and nothing else.
};

}  // namespace tailrace
