// Signs, rounding and buckets.

#include <algorithm>
#include <numeric>

#include "functions/numbers.h"

namespace tailrace {
namespace {

enum class Direction : uint8_t { kNearest, kTowardZero, kDown, kUp };

// To a multiple of 10^-places. The scale of the result is negative where `places` is.
template <Direction kDirection>
Decimal RoundDecimal(Decimal value, int64_t places) {
  if (places >= value.scale) return value;
  if (places < value.scale - kMaxPrecision) return {};
  const Int128 unit = kPowersOfTen[value.scale - places];
  Int128 units = value.digits / unit;
  const Int128 rest = value.digits - units * unit;
  if (kDirection == Direction::kNearest) units += (rest >= unit / 2) - (-rest >= unit / 2);
  if (kDirection == Direction::kDown) units -= rest < 0;
  if (kDirection == Direction::kUp) units += rest > 0;
  return {units, static_cast<int>(places)};
}

template <Direction kDirection>
Decimal WholeDecimal(Decimal value) {
  return RoundDecimal<kDirection>(value, 0);
}

template <Direction kDirection>
Decimal RoundInteger(int64_t value, int64_t places) {
  return RoundDecimal<kDirection>({value, 0}, places);
}

// Rounds the number as it prints, so 1.005 counts as a half although its double is a little less.
template <Direction kDirection>
double RoundFloat(double value, int64_t places) {
  constexpr int64_t kMaxExponent = 308;
  if (places < -kMaxExponent) return std::isfinite(value) ? 0 : value;
  const int64_t exponent = std::abs(std::min(places, kMaxExponent));
  const double factor =
      exponent <= kMaxPrecision ? static_cast<double>(kPowersOfTen[exponent]) : std::pow(10.0, exponent);
  const auto unscale = [&](double units) { return places < 0 ? units * factor : units / factor; };
  const double size = std::abs(value);
  const double scaled = places < 0 ? size / factor : size * factor;
  if (!(scaled < 0x1p52)) return value;  // It has no digits that far down.
  const double nearest = std::rint(scaled);
  double units = unscale(nearest) > size ? nearest - 1 : nearest;
  if (kDirection == Direction::kNearest && unscale(units + 0.5) <= size) ++units;
  return CheckOverflow(std::copysign(unscale(units), value), value) + 0.0;
}

double NearestEven(double value) { return std::rint(value); }
double Truncate(double value) { return std::trunc(value); }
double Floor(double value) { return std::floor(value); }
double Ceiling(double value) { return std::ceil(value); }

uint64_t Magnitude(int64_t value) { return value < 0 ? -static_cast<uint64_t>(value) : value; }

int64_t ToBigInt(UInt128 value) {
  if (value > INT64_MAX) ThrowOutOfRange(TypeId::kBigInt);
  return static_cast<int64_t>(value);
}

int64_t AbsInteger(int64_t value) { return ToBigInt(Magnitude(value)); }
Decimal AbsDecimal(Decimal value) { return {value.digits < 0 ? -value.digits : value.digits, value.scale}; }
double AbsFloat(double value) { return std::abs(value); }
Decimal SignOfDecimal(Decimal value) { return {(value.digits > 0) - (value.digits < 0), 0}; }
double SignOfFloat(double value) { return (value > 0) - (value < 0); }

int64_t Gcd(int64_t a, int64_t b) { return ToBigInt(std::gcd(Magnitude(a), Magnitude(b))); }

int64_t Lcm(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  return ToBigInt(UInt128{Magnitude(a) / std::gcd(Magnitude(a), Magnitude(b))} * Magnitude(b));
}

[[noreturn]] void ThrowBadBucket(std::string_view why) { throw Error(sqlstate::kBadBucket, "{}", why); }

void CheckBuckets(int64_t count, bool bounds_equal) {
  if (count <= 0) ThrowBadBucket("count must be greater than zero");
  if (count > INT32_MAX) ThrowOutOfRange(TypeId::kInteger);
  if (bounds_equal) ThrowBadBucket("lower bound cannot equal upper bound");
}

int64_t FloatBucket(double value, double low, double high, int64_t count) {
  CheckBuckets(count, low == high);
  if (std::isnan(value)) ThrowBadBucket("operand cannot be NaN");
  if (!std::isfinite(low) || !std::isfinite(high)) ThrowBadBucket("lower and upper bounds must be finite");
  if (low > high) return FloatBucket(-value, -low, -high, count);
  if (value < low) return 0;
  if (value >= high) return count + 1;
  double place = static_cast<double>(count) * (value - low) / (high - low);
  if (!std::isfinite(place) || std::isinf(high - low)) place = (value / 2 - low / 2) / (high / 2 - low / 2) * count;
  return std::min(static_cast<int64_t>(place) + 1, count);
}

int64_t DecimalBucket(Decimal value, Decimal low, Decimal high, int64_t count) {
  const int order = Compare(high, low);
  CheckBuckets(count, order == 0);
  if (Compare(value, low) == -order) return 0;
  if (Compare(value, high) != -order) return count + 1;
  const auto from_low = [&](Decimal x) { return WideSum(x, {-low.digits, low.scale}, std::max(x.scale, low.scale)); };
  const Decimal offset = from_low(value);
  return static_cast<int64_t>(WideWholeQuotient(WideProduct(offset, {count, 0}, offset.scale), from_low(high)).digits) +
         1;
}

Type WholeType(std::span<const Type> args) { return DecimalType(WholeDigits(args[0]) + 1, 0); }

// The binder puts the places in place of this scale when they are a constant.
Type RoundedType(std::span<const Type> args) {
  const Type type = AsDecimalType(args[0]);
  return DecimalType(WholeDigits(type) + 1, type.scale);
}

}  // namespace

void RegisterRounding(FunctionRegistry& registry) {
  using enum Direction;
  registry.Add<AbsInteger>("abs", {"The absolute value.", "abs(-17)", "17"}).Returns(WidestType);
  registry.Add<AbsDecimal>("abs").Returns(WidestType);
  registry.Add<AbsFloat>("abs").Returns(WidestType);
  registry.Add<SignOfFloat>("sign", {"-1, 0 or 1.", "sign(-8.4)", "-1"});
  registry.Add<SignOfDecimal>("sign").result = Type::Decimal(1, 0);

  registry.Add<Ceiling>("ceil", {"The least whole number that is not less.", "ceil(-42.8)", "-42"});
  registry.Add<WholeDecimal<kUp>>("ceil").Returns(WholeType);
  registry.Alias("ceiling", "ceil");
  registry.Add<Floor>("floor", {"The greatest whole number that is not greater.", "floor(-42.8)", "-43"});
  registry.Add<WholeDecimal<kDown>>("floor").Returns(WholeType);
  registry.Add<NearestEven>(
      "round",
      {"Rounds to a number of places, or none. Halves go away from zero, but to even for a float without places.",
       "round(42.4382, 2)", "42.44"});
  registry.Add<WholeDecimal<kNearest>>("round").Returns(WholeType);
  registry.Add<RoundInteger<kNearest>>("round").Returns(RoundedType);
  registry.Add<RoundDecimal<kNearest>>("round").Returns(RoundedType);
  registry.Add<RoundFloat<kNearest>>("round");
  registry.Add<Truncate>("trunc", {"Cuts toward zero to a number of places, or none.", "trunc(42.4382, 2)", "42.43"});
  registry.Add<WholeDecimal<kTowardZero>>("trunc").Returns(WholeType);
  registry.Add<RoundInteger<kTowardZero>>("trunc").Returns(RoundedType);
  registry.Add<RoundDecimal<kTowardZero>>("trunc").Returns(RoundedType);
  registry.Add<RoundFloat<kTowardZero>>("trunc");

  registry.Add<Gcd>("gcd", {"The greatest common divisor.", "gcd(1071, 462)", "21"}).Returns(WidestType);
  registry.Add<Lcm>("lcm", {"The least common multiple.", "lcm(4, 6)", "12"}).Returns(WidestType);
  registry
      .Add<FloatBucket>("width_bucket",
                        {"Which of n equal buckets between two bounds holds a value; 0 or n + 1 outside.",
                         "width_bucket(5.35, 0, 10, 5)", "3"})
      .result = TypeId::kInteger;
  registry.Add<DecimalBucket>("width_bucket").result = TypeId::kInteger;
}

}  // namespace tailrace
