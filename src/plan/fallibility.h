#pragma once

#include "functions/expr.h"

namespace tailrace {

// Whether it is certain that no row makes it fail, not even by overflow, as long as no text in the row is longer than
// `longest_text`. That matters to a function such as lower(), whose result can outgrow the limit on a value.
bool CannotFail(const Expr& expr, size_t longest_text = kMaxValueBytes);
// The same of one call, whatever its arguments do, and but for that limit.
bool FailsOnlyBySize(const Expr& call);

// The conditions of nested ANDs, in the order in which a filter evaluates them as it is written.
std::vector<ExprPtr> WrittenConditions(const ExprPtr& filter);

}  // namespace tailrace
