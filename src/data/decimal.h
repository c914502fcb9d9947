#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "data/type.h"

namespace tailrace {

inline constexpr std::array<Int128, kMaxPrecision + 1> kPowersOfTen = [] {
  std::array<Int128, kMaxPrecision + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// digits / 10^scale. Wherever digits are lost, halves round away from zero.
struct Decimal {
  Int128 digits = 0;
  int scale = 0;

  // Nothing if that overflows.
  std::optional<Int128> AtScale(int new_scale) const;
  // The digits that a column of `type` stores. Throws if they do not fit.
  Int128 Fit(Type type) const {
    const Int128 limit = kPowersOfTen[type.precision];
    return scale == type.scale && digits < limit && digits > -limit ? digits : RescaleToFit(digits, scale, type);
  }
  // The narrowest type that holds this value.
  Type NarrowestType() const;
  double ToDouble() const;

 private:
  // Static, so that a Decimal can stay in registers on the way past it.
  static Int128 RescaleToFit(Int128 digits, int scale, Type type);
};

int Compare(Decimal a, Decimal b);

// Rounded to `scale` if one is given, else with as many places as the text has. Nothing if the text is no number
// or needs more than 38 digits.
std::optional<Decimal> ParseDecimal(std::string_view text, std::optional<int> scale = std::nullopt);
void AppendDecimal(std::string& out, Decimal value);

// An integer type as the decimal that holds it.
Type AsDecimalType(Type type);
// The type of a quotient or an average.
Type QuotientType(Type dividend, Type divisor);

}  // namespace tailrace
