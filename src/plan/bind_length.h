#pragma once

#include <string>

#include "plan/binder.h"

namespace tailrace {

// A constant and positive length: an interval in microseconds, or where `is_count` a whole number. `what` and `hint`
// are for its errors. Two lengths and a time still fit in 64 bits.
int64_t BindPositiveLength(const ast::Expr& written, bool is_count, const std::string& what, const std::string& hint,
                           BindContext& context);

}  // namespace tailrace
