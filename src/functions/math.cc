// Powers, logarithms and trigonometry, all in DOUBLE PRECISION.

#include <numbers>

#include "functions/numbers.h"

namespace tailrace {
namespace {

constexpr double kRadiansPerDegree = std::numbers::pi / 180;

[[noreturn]] void ThrowOutsideDomain() { throw Error(sqlstate::kOutOfRange, "input is out of range"); }

double Power(double base, double exponent) {
  if (base == 0 && exponent < 0) throw Error(sqlstate::kBadPower, "zero raised to a negative power is undefined");
  if (base < 0 && std::floor(exponent) < exponent) {
    throw Error(sqlstate::kBadPower, "a negative number raised to a non-integer power yields a complex result");
  }
  const double result = std::pow(base, exponent);
  if (result == 0 && base != 0 && !std::isinf(base) && !std::isinf(exponent)) ThrowUnderflow();
  return CheckOverflow(result, base, exponent);
}

double SquareRoot(double x) {
  if (x < 0) throw Error(sqlstate::kBadPower, "cannot take square root of a negative number");
  return std::sqrt(x);
}

double Exponential(double x) {
  const double result = std::exp(x);
  if (result == 0 && !std::isinf(x)) ThrowUnderflow();
  return CheckOverflow(result, x);
}

using Unary = double (*)(double);

template <Unary kLogarithm>
double Logarithm(double x) {
  if (x <= 0)
    throw Error(sqlstate::kBadLogarithm, "cannot take logarithm of {}", x == 0 ? "zero" : "a negative number");
  return kLogarithm(x);
}

double LogarithmToBase(double base, double x) {
  const double dividend = Logarithm<std::log2>(x);
  const double divisor = Logarithm<std::log2>(base);
  if (divisor == 0) ThrowDivisionByZero();
  // An exact power has an exact logarithm, which the division may miss by a bit.
  const double whole = std::rint(dividend / divisor);
  return std::pow(base, whole) == x ? whole : dividend / divisor;
}

// For a function that gives NaN outside its domain.
template <Unary kFunction>
double WithinDomain(double x) {
  const double result = kFunction(x);
  if (std::isnan(result) && !std::isnan(x)) ThrowOutsideDomain();
  return result;
}

double Cotangent(double x) { return 1 / std::tan(x); }
double ArcTangentOfRatio(double y, double x) { return std::atan2(y, x); }
double Pi() { return std::numbers::pi; }
double Degrees(double radians) { return CheckOverflow(radians / kRadiansPerDegree, radians); }
double Radians(double degrees) { return degrees * kRadiansPerDegree; }

}  // namespace

void RegisterMath(FunctionRegistry& registry) {
  registry.Add<Power>("^");
  registry.Add<Power>("power", {"The first argument raised to the second.", "power(2, 10)", "1024"});
  registry.Alias("pow", "power");
  registry.Add<SquareRoot>("sqrt", {"The square root.", "sqrt(2)", "1.4142135623730951"});
  registry.Add<WithinDomain<std::cbrt>>("cbrt", {"The cube root.", "cbrt(64)", "4"});
  registry.Add<Exponential>("exp", {"e raised to a power.", "exp(1)", "2.718281828459045"});
  registry.Add<Logarithm<std::log>>("ln", {"The natural logarithm.", "ln(1)", "0"});
  registry.Add<Logarithm<std::log10>>("log10", {"The logarithm to base 10.", "log10(1000)", "3"});
  registry.Add<Logarithm<std::log2>>("log2", {"The logarithm to base 2.", "log2(8)", "3"});
  registry.Add<Logarithm<std::log10>>("log");
  registry.Add<LogarithmToBase>("log", {"The logarithm to a base, which comes first, or to 10.", "log(2, 64)", "6"});

  registry.Add<Pi>("pi", {"The ratio of a circle's circumference to its diameter.", "pi()", "3.141592653589793"});
  registry.Add<Degrees>("degrees", {"Radians as degrees.", "degrees(pi())", "180"});
  registry.Add<Radians>("radians", {"Degrees as radians.", "radians(180)", "3.141592653589793"});
  registry.Add<WithinDomain<std::sin>>("sin", {"The sine of radians.", "sin(pi() / 2)", "1"});
  registry.Add<WithinDomain<std::cos>>("cos", {"The cosine of radians.", "cos(0)", "1"});
  registry.Add<WithinDomain<std::tan>>("tan", {"The tangent of radians.", "tan(0)", "0"});
  registry.Add<WithinDomain<Cotangent>>("cot", {"The cotangent of radians.", "round(cot(0.5), 3)", "1.83"});
  registry.Add<WithinDomain<std::asin>>("asin", {"The inverse sine, in radians.", "degrees(asin(1))", "90"});
  registry.Add<WithinDomain<std::acos>>("acos", {"The inverse cosine, in radians.", "acos(1)", "0"});
  registry.Add<WithinDomain<std::atan>>("atan", {"The inverse tangent, in radians.", "degrees(atan(1))", "45"});
  registry.Add<ArcTangentOfRatio>("atan2", {"The angle of a point, given y and then x.", "degrees(atan2(1, 0))", "90"});
  registry.Add<WithinDomain<std::sinh>>("sinh", {"The hyperbolic sine.", "sinh(0)", "0"});
  registry.Add<WithinDomain<std::cosh>>("cosh", {"The hyperbolic cosine.", "cosh(0)", "1"});
  registry.Add<WithinDomain<std::tanh>>("tanh", {"The hyperbolic tangent.", "tanh(0)", "0"});
  registry.Add<WithinDomain<std::asinh>>("asinh", {"The inverse hyperbolic sine.", "asinh(0)", "0"});
  registry.Add<WithinDomain<std::acosh>>("acosh", {"The inverse hyperbolic cosine.", "acosh(1)", "0"});
  registry.Add<WithinDomain<std::atanh>>("atanh", {"The inverse hyperbolic tangent.", "atanh(0)", "0"});
}

}  // namespace tailrace
