#pragma once

#include "functions/expr.h"
#include "plan/binder.h"

namespace tailrace {

// As many as PostgreSQL's protocol can count.
inline constexpr size_t kMaxParameters = 65'535;

// $n is a constant. While its statement is only described that is NULL, and if it has no type yet, the first cast of it
// settles that. `context` may be null.
ExprPtr BindParameter(const ast::Expr& parameter, BindContext* context);

// The same value, but a cast of it says nothing about the type of a parameter.
ExprPtr WithoutSettling(const ExprPtr& value);

// Whether this is a NULL that may only stand in for what the parameters will give.
bool AwaitsParameters(const Column& value, BindContext* context);

}  // namespace tailrace
