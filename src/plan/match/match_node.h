#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "functions/aggregate.h"
#include "functions/expr.h"
#include "plan/match/automaton.h"
#include "plan/ordering.h"

namespace tailrace {

// One row, as seen from a match.
struct MatchRow {
  enum class From : uint8_t {
    kCurrent,  // The row that is tested, aggregated or output. With ONE ROW PER MATCH, that at which the match starts.
    kFirst,
    kLast,
  };

  bool operator==(const MatchRow&) const = default;

  From from = From::kCurrent;
  Variables among;
  int64_t skip = 0;    // So many rows of those variables, inwards.
  int64_t shift = 0;   // Then so many rows of the partition, forwards.
  bool final = false;  // Otherwise the match counts only up to the current row.
};

struct MatchExpr;

// What an expression can read of a match. It is NULL if there is no such row.
struct MatchValue {
  enum class Kind : uint8_t {
    kColumn,
    kClassifier,
    kPosition,   // Some number that grows from row to row.
    kAggregate,  // Over the rows of `row.among`.
    kMatchNumber,
    kMatchTime,
    kTimedOut,
    kMatched,  // False for a row that is in no match.
  };

  bool IsOfRow() const { return kind <= Kind::kPosition; }

  Kind kind = Kind::kColumn;
  Field field;
  MatchRow row;
  size_t column = 0;
  AggregateCall call;  // Its columns are numbers of `arguments`, which read only the current row.
  std::vector<MatchExpr> arguments;
};

// An expression whose columns are these values.
struct MatchExpr {
  ExprPtr expr;
  std::vector<MatchValue> values;
};

// MATCH_RECOGNIZE. It gives the partition's columns and then `outputs`, of which a map above makes the measures.
struct MatchNode {
  bool GivesAllRows() const { return rows >= RowsPerMatch::kAll; }

  Ordering ordering;
  std::shared_ptr<const Automaton> automaton;
  std::vector<MatchExpr> conditions;  // By variable.
  std::optional<int64_t> within;      // In the unit of the first column of the order.
  RowsPerMatch rows = RowsPerMatch::kOne;
  AfterMatch skip = AfterMatch::kPastLastRow;
  Variables skip_to;
  std::string skip_to_name;
  std::vector<MatchValue> outputs;
};

}  // namespace tailrace
