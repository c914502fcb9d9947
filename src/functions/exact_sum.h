#pragma once

#include <array>
#include <optional>
#include <vector>

#include "data/entry.h"

namespace tailrace {

struct ExactNumber;

// A sum of doubles or integers with no rounding at all, so that order does not matter and a term can be taken out
// again. It is a fixed-point number whose digits have base 2^32 but room for 127 bits: a term is one addition, with
// no carry. Only the span of digits in use is stored, which for ordinary data is two or three.
class ExactSum final : public OwnedValue {
 public:
  void Add(double value, int64_t times);
  void Add(Int128 value, int64_t times) { AddScaled(value, 0, times); }
  void Add(const ExactSum& other, int64_t sign);
  // These leave out a term that is not finite.
  void AddProduct(double a, double b, int64_t times);
  void AddSquare(double value, int64_t times) { AddProduct(value, value, times); }
  void AddSquare(Int128 value, int64_t times);

  // The sum, if a term is NaN or infinite.
  std::optional<double> NotFinite() const;
  // The sum of the finite terms. Its exponent is at most 0.
  ExactNumber Value() const;
  // The nearest double. Throws if finite terms add up to more than a double holds.
  double Round() const;
  // sum * 10^shift / divisor, rounded to a whole number. Nothing if that needs over 127 bits.
  std::optional<Int128> Quotient(int shift, int64_t divisor) const;
  // (count * squares - sum^2) / (count * degrees_of_freedom * 10^(2 * scale)), rounded once.
  static double Variance(const ExactSum& sum, const ExactSum& squares, int64_t count, int64_t degrees_of_freedom,
                         int scale);

  void Save(ByteWriter& out) const override;
  void Restore(ByteReader& in) override;

 private:
  enum Special : uint8_t { kNan, kPlusInfinity, kMinusInfinity };

  // value * 2^exponent
  void AddScaled(Int128 value, int exponent, int64_t times);
  void AddToDigit(int position, Int128 amount);

  std::vector<Int128> digits_;
  int lowest_ = 0;  // digits_[i] counts units of 2^(32 * (lowest_ + i)).
  std::array<int64_t, 3> special_{};
};

}  // namespace tailrace
