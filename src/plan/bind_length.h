#pragma once

#include <string>

#include "base/calendar.h"
#include "plan/binder.h"

namespace tailrace {

// Two of these and a time still fit in 64 bits.
inline constexpr int64_t kLongestLength = 10'000 * 360 * kDay;

// A constant and positive length: an interval in microseconds, or where `is_count` a whole number. `what` and `hint`
// are for its errors.
int64_t BindPositiveLength(const ast::Expr& written, bool is_count, const std::string& what, const std::string& hint,
                           BindContext& context, int64_t greatest_count = kLongestLength);

}  // namespace tailrace
