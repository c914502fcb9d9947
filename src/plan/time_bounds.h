#pragma once

#include "plan/predicates.h"

namespace tailrace {

// What an offset can amount to. Months differ in length, and so do days where clocks change.
struct LengthRange {
  int64_t least;
  int64_t most;
};
// Of a constant integer or interval, when it is added to a value of this type.
LengthRange LengthOf(const Expr& offset, Type type, const TimeZone& zone);

// lesser <= greater + slack. Both are held as integers, and each reads one side of a join.
struct ImpliedBound {
  ExprPtr lesser;
  ExprPtr greater;
  int64_t slack;
};

// What a comparison says about the two sides of a join, whose right side starts at column `width`. The comparison may
// have constants added on either side, or a difference on one: b.ts - a.ts < INTERVAL '1' HOUR.
std::vector<ImpliedBound> ImpliedBounds(const Expr& comparison, size_t width);

}  // namespace tailrace
