#pragma once

#include <span>
#include <vector>

#include "plan/plan.h"

// Taking conditions apart and putting them together.
namespace tailrace {

using Exprs = std::vector<ExprPtr>;

// What all branches of an OR have in common comes out too. None for null and for TRUE.
Exprs Conjuncts(const ExprPtr& condition);
// Null if there are none. Null entries are left out.
ExprPtr Conjunction(Exprs conjuncts);

ExprPtr MakeBoolean(bool value);
ExprPtr MakeNull(Type type);
ExprPtr MakeNot(const ExprPtr& condition);
// NOT, as the opposite comparison if it is one.
ExprPtr MakeNegation(const ExprPtr& condition);
ExprPtr MakeIsNull(const ExprPtr& value);
ExprPtr MakeNotDistinct(const ExprPtr& a, const ExprPtr& b);
ExprPtr MakeCase(ExprPtr condition, ExprPtr result, ExprPtr otherwise);
ExprPtr MakeCoalesce(ExprPtr value, ExprPtr otherwise);
// True where the condition is true or fails.
ExprPtr MakeTry(const ExprPtr& condition);

bool IsCall(const Expr& expr, std::string_view name);
// =, <>, <, <=, > or >=.
bool IsComparisonCall(const Expr& expr);
bool Contains(const Expr& expr, Expr::Kind kind);
// Whether all columns that it reads are in [from, to).
bool ReadsOnly(const Expr& expr, size_t from, size_t to);
// With `by` added to each column from `from` on. Null stays null.
ExprPtr ShiftColumns(const ExprPtr& expr, ptrdiff_t by, size_t from = 0);
// A reference to each column, numbered from `first`.
Exprs ColumnRefs(const PlanColumns& columns, size_t first = 0);

// The two sides of `a = b` or of `a IS NOT DISTINCT FROM b`.
struct Equality {
  ExprPtr sides[2];
  bool nulls_match;
};
std::optional<Equality> AsEquality(const Expr& condition);

// Whether the planner may have it evaluated for rows that the query, as written, would not bring to it. That is so if
// it cannot fail, or only by overflow, as in PostgreSQL.
bool IsHarmless(const Expr& expr);
// Whether it cannot be true when the columns in [from, to) are all NULL.
bool RejectsNulls(const Expr& condition, size_t from, size_t to);

}  // namespace tailrace
