#pragma once

#include "plan/plan.h"

namespace tailrace {

// The value of an expression with subqueries for each row of a stream, as the tables are when the row arrives. `stream`
// gets more columns.
ExprPtr LookUpOnArrival(PlanPtr& stream, const ExprPtr& expr);

}  // namespace tailrace
