#include "functions/exact_sum.h"

#include <bit>
#include <cmath>

#include "data/type.h"
#include "functions/exact_number.h"

namespace tailrace {
namespace {

constexpr int kDigitBits = 32;
constexpr int kPieceBits = 53;

struct Decomposed {
  int64_t mantissa;
  int exponent;
};

Decomposed Decompose(double finite) {
  const auto bits = std::bit_cast<int64_t>(finite);
  const auto biased = static_cast<int>((bits >> 52) & 0x7FF);
  const int64_t magnitude = (bits & ((int64_t{1} << 52) - 1)) | (biased != 0 ? int64_t{1} << 52 : 0);
  return {bits < 0 ? -magnitude : magnitude, std::max(biased, 1) - 1075};
}

BigInt PowerOfTen(int exponent) { return pow(BigInt(10), static_cast<unsigned>(exponent)); }

}  // namespace

double RoundRatio(const ExactNumber& dividend, const ExactNumber& divisor) {
  if (dividend.IsZero()) return 0;
  BigInt magnitude = abs(dividend.mantissa);
  BigInt denominator = abs(divisor.mantissa);
  // A quotient of about 62 bits, whose last bit says whether anything was left over, rounds like the whole.
  const int shift = 62 - (static_cast<int>(msb(magnitude)) - static_cast<int>(msb(denominator)));
  (shift >= 0 ? magnitude : denominator) <<= std::abs(shift);
  BigInt quotient;
  BigInt remainder;
  divide_qr(magnitude, denominator, quotient, remainder);
  const uint64_t bits = quotient.convert_to<uint64_t>() | (remainder != 0 ? 1 : 0);
  const double rounded = std::ldexp(static_cast<double>(bits), dividend.exponent - divisor.exponent - shift);
  if (std::isinf(rounded)) ThrowOutOfRange(TypeId::kDouble);
  return dividend.mantissa.sign() == divisor.mantissa.sign() ? rounded : -rounded;
}

ExactNumber ExactSum::Value() const {
  BigInt mantissa;
  for (size_t i = digits_.size(); i-- > 0;) mantissa = mantissa * (int64_t{1} << kDigitBits) + digits_[i];
  return {mantissa * (BigInt(1) << (std::max(lowest_, 0) * kDigitBits)), std::min(lowest_, 0) * kDigitBits};
}

void ExactSum::AddToDigit(int position, Int128 amount) {
  if (digits_.empty()) lowest_ = position;
  if (position < lowest_) {
    digits_.insert(digits_.begin(), lowest_ - position, 0);
    lowest_ = position;
  }
  const auto index = static_cast<size_t>(position - lowest_);
  if (index >= digits_.size()) digits_.resize(index + 1);
  Int128& digit = digits_[index];
  digit += amount;
  if (const Int128 top = digit >> 120; top != 0 && top != -1) {
    const Int128 carry = digit >> kDigitBits;
    digit &= (Int128{1} << kDigitBits) - 1;
    AddToDigit(position + 1, carry);
  }
}

void ExactSum::AddScaled(Int128 value, int exponent, int64_t times) {
  constexpr Int128 kPiece = Int128{1} << kPieceBits;
  constexpr int64_t kMostTimes = int64_t{1} << 32;
  if (value >= kPiece || value <= -kPiece) {
    AddScaled(value & (kPiece - 1), exponent, times);
    AddScaled(value >> kPieceBits, exponent + kPieceBits, times);
  } else if (times > kMostTimes || times < -kMostTimes) {
    AddScaled(value * times, exponent, 1);
  } else if (value != 0) {
    AddToDigit(FloorDiv(exponent, kDigitBits), (value * times) << FloorMod(exponent, kDigitBits));
  }
}

void ExactSum::Add(double value, int64_t times) {
  if (std::isfinite(value)) {
    const Decomposed parts = Decompose(value);
    AddScaled(parts.mantissa, parts.exponent, times);
  } else {
    special_[std::isnan(value) ? kNan : value > 0 ? kPlusInfinity : kMinusInfinity] += times;
  }
}

void ExactSum::AddProduct(double a, double b, int64_t times) {
  if (!std::isfinite(a) || !std::isfinite(b)) return;
  const Decomposed first = Decompose(a);
  const Decomposed second = Decompose(b);
  AddScaled(static_cast<Int128>(first.mantissa) * second.mantissa, first.exponent + second.exponent, times);
}

void ExactSum::AddSquare(Int128 value, int64_t times) {
  constexpr Int128 kMask = (Int128{1} << kPieceBits) - 1;
  if (value == static_cast<int64_t>(value)) return AddScaled(value * value, 0, times);
  const std::array<Int128, 3> pieces = {value & kMask, (value >> kPieceBits) & kMask, value >> (2 * kPieceBits)};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) AddScaled(pieces[i] * pieces[j], (i + j) * kPieceBits, times);
  }
}

void ExactSum::Add(const ExactSum& other, int64_t sign) {
  for (size_t i = 0; i < other.digits_.size(); ++i) {
    if (other.digits_[i] != 0) AddToDigit(other.lowest_ + static_cast<int>(i), other.digits_[i] * sign);
  }
  for (size_t i = 0; i < special_.size(); ++i) special_[i] += other.special_[i] * sign;
}

std::optional<double> ExactSum::NotFinite() const {
  const bool above = special_[kPlusInfinity] != 0;
  const bool below = special_[kMinusInfinity] != 0;
  if (special_[kNan] != 0 || (above && below)) return std::nan("");
  if (above || below) return above ? HUGE_VAL : -HUGE_VAL;
  return std::nullopt;
}

double ExactSum::Round() const {
  if (const std::optional<double> special = NotFinite()) return *special;
  // Most sums fit in 128 bits, which the compiler's conversion rounds correctly.
  Int128 mantissa = 0;
  bool overflow = false;
  for (size_t i = digits_.size(); i-- > 0 && !overflow;) {
    overflow = __builtin_mul_overflow(mantissa, Int128{1} << kDigitBits, &mantissa) ||
               __builtin_add_overflow(mantissa, digits_[i], &mantissa);
  }
  const double rounded = std::ldexp(static_cast<double>(mantissa), lowest_ * kDigitBits);
  if (!overflow && std::isfinite(rounded)) return rounded;
  return RoundRatio(Value(), {1});
}

std::optional<Int128> ExactSum::Quotient(int shift, int64_t divisor) const {
  const ExactNumber exact = Value();
  const BigInt denominator = BigInt(divisor) << -exact.exponent;
  const BigInt magnitude = (abs(exact.mantissa) * PowerOfTen(shift) + denominator / 2) / denominator;
  if (magnitude != 0 && msb(magnitude) >= 127) return std::nullopt;
  const auto quotient = static_cast<Int128>(magnitude.convert_to<UInt128>());
  return exact.mantissa < 0 ? -quotient : quotient;
}

double ExactSum::Variance(const ExactSum& sum, const ExactSum& squares, int64_t count, int64_t degrees_of_freedom,
                          int scale) {
  if (sum.NotFinite()) return std::nan("");
  const ExactNumber total = sum.Value();
  return RoundRatio(ExactNumber{count} * squares.Value() - total * total,
                    {BigInt(count) * degrees_of_freedom * PowerOfTen(2 * scale)});
}

void ExactSum::Save(ByteWriter& out) const {
  out.Put(special_);
  out.Put(lowest_);
  out.Put<uint64_t>(digits_.size());
  for (const Int128 digit : digits_) out.Put(digit);
}

void ExactSum::Restore(ByteReader& in) {
  special_ = in.Get<decltype(special_)>();
  lowest_ = in.Get<int>();
  for (auto left = in.Get<uint64_t>(); left > 0; --left) digits_.push_back(in.Get<Int128>());
}

}  // namespace tailrace
