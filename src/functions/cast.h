#pragma once

#include "functions/expr.h"

namespace tailrace {

// The `detail` of a constant without a type, if it has one: a cast of it calls this with the type.
using SettleType = std::function<void(Type)>;

// CAST(value AS type). Throws if there is no such cast, or if the value is a literal that does not spell the type.
ExprPtr MakeCast(const ExprPtr& value, Type type, const TimeZone& zone);

}  // namespace tailrace
