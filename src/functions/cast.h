#pragma once

#include "functions/expr.h"

namespace tailrace {

// CAST(value AS type). Throws if there is no such cast, or if the value is a literal that does not spell the type.
ExprPtr MakeCast(const ExprPtr& value, Type type, const TimeZone& zone);

}  // namespace tailrace
