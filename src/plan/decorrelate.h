#pragma once

#include <optional>

#include "plan/predicates.h"
#include "plan/scope.h"

// A plan that has parameters is never run. It is rewritten into one that answers for all their values at once.
namespace tailrace {

OuterValues UsedParameters(const Plan& plan, const OuterValues& parameters);
// With the values in place of the parameters.
ExprPtr WithValues(const ExprPtr& expr, const OuterValues& parameters);
// Whether it has no expression that could fail for values that nobody asks about.
bool IsHarmless(const Plan& plan);

// The result of one call of an aggregate without keys, or where that is NULL for lack of a group, its result over no
// rows.
ExprPtr OrOfNothing(const ExprPtr& result, const Plan& aggregate, size_t call);

// A plan with the maps at its top taken off. The expressions are over what is left.
struct Peeled {
  PlanPtr rows;
  Exprs conditions;
  Exprs outputs;
};
Peeled Peel(const PlanPtr& plan);

// The outer rows, less the late ones if their event time is a parameter of a plan that reads a stream. That makes it a
// join in time, whose domain a watermark can free.
PlanPtr RelyingOnTime(const PlanPtr& outer, const Plan& plan, const OuterValues& parameters);
// Each distinct value of the parameters in `outer`, for the rows in which `guard` holds, if there is one.
PlanPtr DomainOf(const PlanPtr& outer, const OuterValues& parameters, const ExprPtr& guard = nullptr);
// For each row of such a domain: its columns, and then those of the rows that `plan` gives for it.
PlanPtr ForEachValue(const PlanPtr& domain, const PlanPtr& plan, const OuterValues& parameters);
// That the parameters' values are those of the domain's columns, which start at `first`.
ExprPtr MatchDomain(const OuterValues& parameters, size_t first);

// A join whose right side has parameters, with values over the left side. `guard` is as above.
PlanPtr DependentJoin(JoinNode::Kind kind, const PlanPtr& left, const PlanPtr& right, const OuterValues& parameters,
                      const ExprPtr& condition, const ExprPtr& guard = nullptr);

}  // namespace tailrace
