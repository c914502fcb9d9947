// Arithmetic and bitwise operators on numbers.

#include <algorithm>

#include "functions/numbers.h"

namespace tailrace {
namespace {

bool SumOverflows(int64_t a, int64_t b, int64_t& sum) { return __builtin_add_overflow(a, b, &sum); }
bool DifferenceOverflows(int64_t a, int64_t b, int64_t& rest) { return __builtin_sub_overflow(a, b, &rest); }
bool ProductOverflows(int64_t a, int64_t b, int64_t& product) { return __builtin_mul_overflow(a, b, &product); }

template <auto kOverflows>
int64_t Checked(int64_t a, int64_t b) {
  if (kOverflows(a, b, a)) ThrowOutOfRange(TypeId::kBigInt);
  return a;
}

// The commonest arithmetic of all. The adapter's loop, which looks at the type for each row, takes twice as long.
template <auto kOverflows>
void IntegerKernel(KernelCall& call) {
  const row_adapter::Reader<int64_t> left(call.args, 0);
  const row_adapter::Reader<int64_t> right(call.args, 1);
  auto* const results = call.result.MutableValues<int64_t>();
  const int64_t most = call.result.GetType().IntegerMax();
  for (const uint32_t row : Selection(call.rows)) {
    int64_t value = 0;
    if (kOverflows(left(row), right(row), value) || value > most || value < -most - 1) [[unlikely]] {
      call.row = row;
      ThrowOutOfRange(call.result.GetType());
    }
    results[row] = value;
  }
}

template <auto kOverflows>
void AddIntegerOperator(FunctionRegistry& registry, std::string_view name) {
  registry.Add<Checked<kOverflows>>(name).Returns(WidestType).kernel = IntegerKernel<kOverflows>;
}

int64_t NegateInteger(int64_t a) { return Checked<DifferenceOverflows>(0, a); }

// Processors divide 32 bits faster than 64.
bool BothSmall(int64_t a, int64_t b) { return ((a | b) >> 32) == 0; }

int64_t DivideIntegers(int64_t a, int64_t b) {
  if (b == 0) ThrowDivisionByZero();
  if (BothSmall(a, b)) return static_cast<uint32_t>(a) / static_cast<uint32_t>(b);
  return b == -1 ? NegateInteger(a) : a / b;
}

int64_t IntegerRemainder(int64_t a, int64_t b) {
  if (b == 0) ThrowDivisionByZero();
  if (BothSmall(a, b)) return static_cast<uint32_t>(a) % static_cast<uint32_t>(b);
  return b == -1 ? 0 : a % b;
}

int64_t BitAnd(int64_t a, int64_t b) { return a & b; }
int64_t BitOr(int64_t a, int64_t b) { return a | b; }
int64_t BitXor(int64_t a, int64_t b) { return a ^ b; }
int64_t BitNot(int64_t a) { return ~a; }

// Shifts move bits, not values: those that leave the type are lost, and the count wraps around.
int ShiftCount(Type type, int64_t count) { return static_cast<int>(count & (type.id == TypeId::kBigInt ? 63 : 31)); }

int64_t ShiftLeft(KernelCall& call, int64_t a, int64_t count) {
  const Type type = call.result.GetType();
  const int64_t bits = a << ShiftCount(type, count);
  if (type.id == TypeId::kSmallInt) return static_cast<int16_t>(bits);
  return type.id == TypeId::kInteger ? static_cast<int32_t>(bits) : bits;
}

int64_t ShiftRight(KernelCall& call, int64_t a, int64_t count) { return a >> ShiftCount(call.result.GetType(), count); }

double AddFloats(double a, double b) { return CheckOverflow(a + b, a, b); }
double SubtractFloats(double a, double b) { return CheckOverflow(a - b, a, b); }
double NegateFloat(double a) { return -a; }

double MultiplyFloats(double a, double b) {
  if (a * b == 0 && a != 0 && b != 0) ThrowUnderflow();
  return CheckOverflow(a * b, a, b);
}

double DivideFloats(double a, double b) {
  if (b == 0 && !std::isnan(a)) ThrowDivisionByZero();
  if (a / b == 0 && a != 0 && !std::isinf(b)) ThrowUnderflow();
  return CheckOverflow(a / b, a);
}

double FloatRemainder(double a, double b) {
  if (b == 0 && !std::isnan(a)) ThrowDivisionByZero();
  return std::fmod(a, b);
}

// Two such numbers multiply in one instruction, and cannot overflow.
bool IsShort(Int128 digits) { return digits == static_cast<int64_t>(digits); }
Int128 ShortProduct(Int128 a, Int128 b) { return Int128{static_cast<int64_t>(a)} * static_cast<int64_t>(b); }

// Adds places to `digits`. False if that overflows.
inline bool Shift(Int128& digits, int places) {
  constexpr int kShortPlaces = 18;
  if (places == 0) return true;
  if (places > kShortPlaces || !IsShort(digits)) {
    return places <= kMaxPrecision && !__builtin_mul_overflow(digits, kPowersOfTen[places], &digits);
  }
  digits = ShortProduct(digits, kPowersOfTen[places]);
  return true;
}

inline Decimal AddDecimals(Decimal a, Decimal b) {
  const int scale = std::max(a.scale, b.scale);
  Int128 x = a.digits;
  Int128 y = b.digits;
  if (Shift(x, scale - a.scale) && Shift(y, scale - b.scale) && !__builtin_add_overflow(x, y, &x)) return {x, scale};
  return WideSum(a, b, scale);
}

Decimal NegateDecimal(Decimal a) { return {-a.digits, a.scale}; }
inline Decimal SubtractDecimals(Decimal a, Decimal b) { return AddDecimals(a, NegateDecimal(b)); }

inline Decimal MultiplyDecimals(KernelCall& call, Decimal a, Decimal b) {
  if (IsShort(a.digits) && IsShort(b.digits)) return {ShortProduct(a.digits, b.digits), a.scale + b.scale};
  Int128 product = 0;
  if (!__builtin_mul_overflow(a.digits, b.digits, &product)) return {product, a.scale + b.scale};
  return WideProduct(a, b, call.result.GetType().scale);
}

Decimal DivideDecimals(KernelCall& call, Decimal a, Decimal b) {
  if (b.digits == 0) ThrowDivisionByZero();
  const int scale = call.result.GetType().scale;
  const int places = scale - a.scale + b.scale;
  const Int128 divisor = b.digits < 0 ? -b.digits : b.digits;
  Int128 dividend = a.digits < 0 ? -a.digits : a.digits;
  if (places < 0 || !Shift(dividend, places) || __builtin_add_overflow(dividend, divisor / 2, &dividend)) {
    return WideQuotient(a, b, scale);
  }
  const Int128 quotient =
      IsShort(dividend | divisor) ? static_cast<int64_t>(dividend) / static_cast<int64_t>(divisor) : dividend / divisor;
  return {(a.digits < 0) == (b.digits < 0) ? quotient : -quotient, scale};
}

Decimal DecimalRemainder(Decimal a, Decimal b) {
  if (b.digits == 0) ThrowDivisionByZero();
  const int scale = std::max(a.scale, b.scale);
  Int128 x = a.digits;
  Int128 y = b.digits;
  return Shift(x, scale - a.scale) && Shift(y, scale - b.scale) ? Decimal{x % y, scale} : WideRemainder(a, b);
}

Decimal WholeQuotient(Decimal a, Decimal b) {
  if (b.digits == 0) ThrowDivisionByZero();
  return a.scale == b.scale ? Decimal{a.digits / b.digits, 0} : WideWholeQuotient(a, b);
}

template <typename T>
T Unchanged(T a) {
  return a;
}

Type FirstType(std::span<const Type> args) { return args[0]; }

Type AdditionType(std::span<const Type> args) {
  return DecimalType(std::max(WholeDigits(args[0]), WholeDigits(args[1])) + 1, std::max(args[0].scale, args[1].scale));
}

Type ProductType(std::span<const Type> args) {
  return DecimalType(WholeDigits(args[0]) + WholeDigits(args[1]), args[0].scale + args[1].scale);
}

Type RemainderType(std::span<const Type> args) {
  return DecimalType(std::min(WholeDigits(args[0]), WholeDigits(args[1])), std::max(args[0].scale, args[1].scale));
}

}  // namespace

void RegisterArithmetic(FunctionRegistry& registry) {
  AddIntegerOperator<SumOverflows>(registry, "+");
  AddIntegerOperator<DifferenceOverflows>(registry, "-");
  AddIntegerOperator<ProductOverflows>(registry, "*");
  registry.Add<DivideIntegers>("/").Returns(WidestType);
  registry.Add<IntegerRemainder>("%").Returns(WidestType);
  registry.Add<NegateInteger>("-").Returns(FirstType);
  registry.Add<Unchanged<int64_t>>("+").Returns(FirstType);
  registry.Add<BitAnd>("&").Returns(WidestType);
  registry.Add<BitOr>("|").Returns(WidestType);
  registry.Add<BitXor>("#").Returns(WidestType);
  registry.Add<BitNot>("~").Returns(FirstType);
  registry.Add<ShiftLeft>("<<").Returns(FirstType);
  registry.Add<ShiftRight>(">>").Returns(FirstType);

  registry.Add<AddDecimals>("+").Returns(AdditionType);
  registry.Add<SubtractDecimals>("-").Returns(AdditionType);
  registry.Add<MultiplyDecimals>("*").Returns(ProductType);
  registry.Add<DivideDecimals>("/").Returns([](std::span<const Type> args) { return QuotientType(args[0], args[1]); });
  registry.Add<DecimalRemainder>("%").Returns(RemainderType);
  registry.Add<NegateDecimal>("-").Returns(FirstType);
  registry.Add<Unchanged<Decimal>>("+").Returns(FirstType);

  registry.Add<AddFloats>("+").Returns(WidestType);
  registry.Add<SubtractFloats>("-").Returns(WidestType);
  registry.Add<MultiplyFloats>("*").Returns(WidestType);
  registry.Add<DivideFloats>("/").Returns(WidestType);
  registry.Add<FloatRemainder>("%").Returns(WidestType);
  registry.Add<NegateFloat>("-").Returns(FirstType);
  registry.Add<Unchanged<double>>("+").Returns(FirstType);

  registry.Add<IntegerRemainder>("mod", {"The remainder, with the sign of the dividend.", "mod(-7, 3)", "-1"})
      .Returns(WidestType);
  registry.Add<DecimalRemainder>("mod").Returns(RemainderType);
  registry.Add<FloatRemainder>("mod").Returns(WidestType);
  registry.Add<WholeQuotient>("div", {"The quotient, cut to a whole number.", "div(9.5, 2)", "4"}).result =
      Type::Decimal(kMaxPrecision, 0);
}

}  // namespace tailrace
