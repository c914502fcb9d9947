#pragma once

#include <cmath>

#include "functions/row_adapter.h"

// What the families of numeric functions share.
namespace tailrace {

[[noreturn]] void ThrowDivisionByZero();
[[noreturn]] void ThrowOverflow();
[[noreturn]] void ThrowUnderflow();

// Only an infinite operand excuses an infinite result.
inline double CheckOverflow(double result, double a, double b = 0) {
  if (std::isinf(result) && !std::isinf(a) && !std::isinf(b)) ThrowOverflow();
  return result;
}

// Of integers, or of floats.
Type WidestType(std::span<const Type> args);
// As many whole digits as 38 allow.
Type DecimalType(int whole_digits, int scale);
inline int WholeDigits(Type decimal) { return decimal.precision - decimal.scale; }

// For operands that outgrow 128 bits on the way. Results are rounded to `scale`, and must fit 38 digits.
Decimal WideSum(Decimal a, Decimal b, int scale);
Decimal WideProduct(Decimal a, Decimal b, int scale);
Decimal WideQuotient(Decimal a, Decimal b, int scale);
// The quotient cut to a whole number, and what that leaves.
Decimal WideWholeQuotient(Decimal a, Decimal b);
Decimal WideRemainder(Decimal a, Decimal b);

}  // namespace tailrace
