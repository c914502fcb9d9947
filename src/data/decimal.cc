#include "data/decimal.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "data/number_text.h"

namespace tailrace {
namespace {

UInt128 Magnitude(Int128 value) { return value < 0 ? -static_cast<UInt128>(value) : value; }

// Removes an exponent such as "e-7" from the end of a number. False if it is malformed.
bool TakeExponent(std::string_view& text, int64_t& exponent) {
  const size_t mark = std::ranges::find_if(text, [](char c) { return c == 'e' || c == 'E'; }) - text.begin();
  if (mark == text.size()) return true;
  const std::string_view digits = text.substr(mark + 1);
  const std::optional<int64_t> parsed = Trim(digits) == digits ? ParseInteger(digits) : std::nullopt;
  if (!parsed || *parsed > 100000 || *parsed < -100000) return false;
  exponent = *parsed;
  text = text.substr(0, mark);
  return true;
}

}  // namespace

std::optional<Int128> Decimal::AtScale(int new_scale) const {
  if (new_scale == scale || digits == 0) return digits;
  if (new_scale > scale) {
    Int128 scaled = 0;
    if (new_scale - scale > kMaxPrecision) return std::nullopt;
    if (__builtin_mul_overflow(digits, kPowersOfTen[new_scale - scale], &scaled)) return std::nullopt;
    return scaled;
  }
  if (scale - new_scale > kMaxPrecision) return 0;
  const auto divisor = static_cast<UInt128>(kPowersOfTen[scale - new_scale]);
  const auto rounded = static_cast<Int128>((Magnitude(digits) + divisor / 2) / divisor);
  return digits < 0 ? -rounded : rounded;
}

Int128 Decimal::RescaleToFit(Int128 digits, int scale, Type type) {
  const std::optional<Int128> scaled = Decimal{digits, scale}.AtScale(type.scale);
  if (!scaled || Magnitude(*scaled) >= static_cast<UInt128>(kPowersOfTen[type.precision])) ThrowOutOfRange(type);
  return *scaled;
}

Type Decimal::NarrowestType() const {
  int precision = std::max(scale, 1);
  while (precision < kMaxPrecision && Magnitude(digits) >= static_cast<UInt128>(kPowersOfTen[precision])) ++precision;
  return Type::Decimal(precision, scale);
}

double Decimal::ToDouble() const {
  // Both are exact as doubles, so the division rounds once.
  if (Magnitude(digits) < (UInt128{1} << 53) && scale <= 22) {
    return static_cast<double>(static_cast<int64_t>(digits)) / static_cast<double>(kPowersOfTen[scale]);
  }
  std::string text;
  AppendDecimal(text, *this);
  return *ParseDouble(text);
}

int Compare(Decimal a, Decimal b) {
  const int scale = std::max(a.scale, b.scale);
  const std::optional<Int128> x = a.AtScale(scale);
  const std::optional<Int128> y = b.AtScale(scale);
  if (!x) return a.digits < 0 ? -1 : 1;  // The one that overflows is the one further from zero.
  if (!y) return b.digits < 0 ? 1 : -1;
  return *x < *y ? -1 : static_cast<int>(*x > *y);
}

std::optional<Decimal> ParseDecimal(std::string_view text, std::optional<int> scale) {
  text = Trim(text);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  int64_t exponent = 0;
  if (!TakeExponent(text, exponent)) return std::nullopt;
  const size_t point = std::min(text.find('.'), text.size());
  const std::string_view whole = text.substr(0, point);
  const std::string_view fraction = text.substr(std::min(point + 1, text.size()));
  if (whole.empty() && fraction.empty()) return std::nullopt;
  if (!std::ranges::all_of(whole, IsDigit) || !std::ranges::all_of(fraction, IsDigit)) return std::nullopt;

  const int64_t places = scale ? *scale : std::max<int64_t>(std::ssize(fraction) - exponent, 0);
  if (places > kMaxPrecision) return std::nullopt;
  const auto digit = [&](size_t i) {
    if (i < whole.size()) return whole[i] - '0';
    return i - whole.size() < fraction.size() ? fraction[i - whole.size()] - '0' : 0;
  };
  const int64_t kept = std::ssize(whole) + exponent + places;
  Int128 digits = 0;
  for (int64_t i = 0; i < kept; ++i) {
    if (digits >= kPowersOfTen[kMaxPrecision - 1]) return std::nullopt;
    digits = digits * 10 + digit(i);
  }
  if (kept >= 0 && digit(kept) >= 5) ++digits;
  return Decimal{negative ? -digits : digits, static_cast<int>(places)};
}

void AppendDecimal(std::string& out, Decimal value) {
  std::array<char, 40> buffer{};
  const UInt128 magnitude = Magnitude(value.digits);
  char* const end = buffer.data() + buffer.size();
  const char* last = magnitude <= UINT64_MAX ? std::to_chars(buffer.data(), end, static_cast<uint64_t>(magnitude)).ptr
                                             : std::to_chars(buffer.data(), end, magnitude).ptr;
  const std::string_view digits(buffer.data(), last);
  const auto places = static_cast<size_t>(value.scale);
  if (value.digits < 0) out += '-';
  if (digits.size() <= places) {
    out.append("0.").append(places - digits.size(), '0').append(digits);
  } else {
    out += digits.substr(0, digits.size() - places);
    if (places > 0) out.append(1, '.').append(digits.substr(digits.size() - places));
  }
}

Type AsDecimalType(Type type) {
  if (!type.IsInteger()) return type;
  return Decimal{type.IntegerMax(), 0}.NarrowestType();
}

Type QuotientType(Type dividend, Type divisor) {
  constexpr int kQuotientPlaces = 10;
  return Type::Decimal(kMaxPrecision, std::max<int>({kQuotientPlaces, dividend.scale, divisor.scale}));
}

}  // namespace tailrace
