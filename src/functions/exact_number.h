#pragma once

#include <boost/multiprecision/cpp_int.hpp>

namespace tailrace {

using BigInt = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

// mantissa * 2^exponent. Products and differences of these are not rounded.
struct ExactNumber {
  BigInt mantissa;
  int exponent = 0;

  bool IsZero() const { return mantissa == 0; }

  friend ExactNumber operator*(const ExactNumber& a, const ExactNumber& b) {
    return {a.mantissa * b.mantissa, a.exponent + b.exponent};
  }
  friend ExactNumber operator-(const ExactNumber& a, const ExactNumber& b) {
    const int exponent = std::min(a.exponent, b.exponent);
    return {a.mantissa * (BigInt(1) << (a.exponent - exponent)) - b.mantissa * (BigInt(1) << (b.exponent - exponent)),
            exponent};
  }
};

// The double nearest to a quotient. Throws if it is too large for one.
double RoundRatio(const ExactNumber& dividend, const ExactNumber& divisor);

}  // namespace tailrace
