#pragma once

#include "plan/predicates.h"

// Subqueries in expressions become joins, which add columns to the rows that the expressions are about.
namespace tailrace {

// The placeholder's arguments are the operands of ANY, if it is that, and then the values of the parameters.
struct Subquery {
  enum class Kind : uint8_t { kScalar, kExists, kAny };

  Kind kind;
  PlanPtr plan;
  std::vector<size_t> parameters;
  ExprPtr test;  // Of ANY: over the operands and then the plan's columns.
};

inline const Subquery& SubqueryOf(const Expr& placeholder) {
  return *static_cast<const Subquery*>(placeholder.detail.get());
}

// The expression without subqueries. `rows` gets more columns.
ExprPtr LowerSubqueries(PlanPtr& rows, const ExprPtr& expr);
// The result may have more columns than `rows`. The condition may be null.
PlanPtr FilterWithSubqueries(PlanPtr rows, const ExprPtr& condition);
// The map has no filter.
PlanPtr MapWithSubqueries(MapNode map, PlanPtr rows);

}  // namespace tailrace
