#pragma once

#include <string_view>

#include "functions/expr.h"

// The expressions on arrays that are no plain call.
namespace tailrace {

// operand op ANY (array), or ALL. `op` names a comparison, like or ilike. The array may be an untyped literal.
ExprPtr MakeQuantified(std::string_view op, bool all, const ExprPtr& operand, const ExprPtr& array,
                       const TimeZone& zone);
ExprPtr MakeEmptyArray(Type array_type);

}  // namespace tailrace
