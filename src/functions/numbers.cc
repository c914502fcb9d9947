#include "functions/numbers.h"

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>

namespace tailrace {
namespace {

// Holds 38 digits shifted by 76 places.
using Wide = boost::multiprecision::int512_t;

Wide Shifted(Wide value, int places) {
  for (; places > 0; places -= kMaxPrecision) value *= Wide(kPowersOfTen[std::min(places, kMaxPrecision)]);
  return value;
}

Wide AtCommonScale(Decimal value, Decimal other) { return Shifted(value.digits, other.scale - value.scale); }

Decimal Narrow(const Wide& digits, int scale) {
  if (abs(digits) >= Wide(kPowersOfTen[kMaxPrecision])) ThrowOutOfRange(Type::Decimal(kMaxPrecision, scale));
  return {static_cast<Int128>(digits), scale};
}

// dividend / divisor * 10^places
Wide RoundedQuotient(Wide dividend, Wide divisor, int places) {
  dividend = Shifted(dividend, places);
  divisor = Shifted(divisor, -places);
  return (dividend + dividend.sign() * (abs(divisor) >> 1)) / divisor;
}

}  // namespace

void ThrowDivisionByZero() { throw Error(sqlstate::kDivisionByZero, "division by zero"); }
void ThrowOverflow() { throw Error(sqlstate::kOutOfRange, "value out of range: overflow"); }
void ThrowUnderflow() { throw Error(sqlstate::kOutOfRange, "value out of range: underflow"); }

Type WidestType(std::span<const Type> args) { return *std::ranges::max_element(args, {}, &Type::id); }

Type DecimalType(int whole_digits, int scale) {
  scale = std::min(scale, kMaxPrecision);
  return Type::Decimal(std::clamp(whole_digits + scale, 1, kMaxPrecision), scale);
}

Decimal WideSum(Decimal a, Decimal b, int scale) {
  const Wide sum = AtCommonScale(a, b) + AtCommonScale(b, a);
  return Narrow(RoundedQuotient(sum, 1, scale - std::max(a.scale, b.scale)), scale);
}

Decimal WideProduct(Decimal a, Decimal b, int scale) {
  return Narrow(RoundedQuotient(Wide(a.digits) * Wide(b.digits), 1, scale - a.scale - b.scale), scale);
}

Decimal WideQuotient(Decimal a, Decimal b, int scale) {
  return Narrow(RoundedQuotient(a.digits, b.digits, scale - a.scale + b.scale), scale);
}

Decimal WideWholeQuotient(Decimal a, Decimal b) { return Narrow(AtCommonScale(a, b) / AtCommonScale(b, a), 0); }

Decimal WideRemainder(Decimal a, Decimal b) {
  return Narrow(AtCommonScale(a, b) % AtCommonScale(b, a), std::max(a.scale, b.scale));
}

}  // namespace tailrace
