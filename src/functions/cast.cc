#include "functions/cast.h"

#include "data/array.h"
#include "data/array_text.h"
#include "data/jsonb.h"
#include "data/number_text.h"
#include "data/value_text.h"
#include "functions/evaluator.h"
#include "functions/row_adapter.h"

namespace tailrace {
namespace {

void FromText(KernelCall& call) {
  const ParseRules rules{call.zone};
  for (const uint32_t row : call.rows) {
    call.row = row;
    ParseValue(call.args[0].Get<std::string_view>(row), rules, call.result, row);
  }
}

void ToText(KernelCall& call) {
  std::string text;
  for (const uint32_t row : call.rows) {
    call.row = row;
    text.clear();
    AppendValue(text, call.args[0], row, call.zone);
    call.result.Set(row, text);
  }
}

// The adapter checks the range of the result, or rounds it.
template <typename T>
T Same(T value) {
  return value;
}

int64_t BooleanToInteger(bool value) { return value ? 1 : 0; }
bool IntegerToBoolean(int64_t value) { return value != 0; }
Decimal IntegerToDecimal(int64_t value) { return {value, 0}; }
double IntegerToFloat(int64_t value) { return static_cast<double>(value); }
double DecimalToFloat(Decimal value) { return value.ToDouble(); }

int64_t DecimalToInteger(KernelCall& call, Decimal value) {
  const Int128 whole = *value.AtScale(0);
  if (whole != static_cast<int64_t>(whole)) ThrowOutOfRange(call.result.GetType());
  return static_cast<int64_t>(whole);
}

int64_t FloatToInteger(KernelCall& call, double value) {
  const double whole = std::rint(value);
  if (!(whole >= -0x1p63 && whole < 0x1p63)) ThrowOutOfRange(call.result.GetType());
  return static_cast<int64_t>(whole);
}

// Like PostgreSQL, through as many digits as the type always keeps, so that 0.1 stays 0.1.
Decimal FloatToDecimal(KernelCall& call, double value) {
  const int digits = call.args[0].GetType().id == TypeId::kReal ? 6 : 15;
  const auto decimal = ParseDecimal(fmt::format("{:.{}g}", value, digits), call.result.GetType().scale);
  if (!decimal) ThrowOutOfRange(call.result.GetType());
  return *decimal;
}

// From a date or either timestamp, to the wall clock's reading.
int64_t LocalTime(const KernelCall& call, Timestamp value) {
  return call.args[0].GetType().id == TypeId::kTimestampTz ? call.zone.ToLocal(value.micros) : value.micros;
}
Date ToDate(KernelCall& call, Timestamp value) { return {FloorDiv(LocalTime(call, value), kDay) * kDay}; }
Time ToTime(KernelCall& call, Timestamp value) { return {FloorMod(LocalTime(call, value), kDay)}; }
Timestamp ToTimestamp(KernelCall& call, Timestamp value) { return {LocalTime(call, value)}; }
TimestampTz ToTimestampTz(KernelCall& call, Timestamp value) { return {call.zone.ToInstant(value.micros)}; }
Interval TimeToInterval(Time value) { return {0, 0, value.micros}; }
Time IntervalToTime(Interval value) { return {FloorMod(value.micros, kDay)}; }

void FromJsonb(KernelCall& call) {
  const Type type = call.result.GetType();
  for (const uint32_t row : call.rows) {
    call.row = row;
    const Jsonb value{call.args[0].Get<std::string_view>(row)};
    if (value.GetKind() != (type.IsNumber() ? Jsonb::Kind::kNumber : Jsonb::Kind::kBoolean)) {
      throw Error(sqlstate::kBadParameter, "cannot cast jsonb {} to type {}", value.KindName(), type.Name())
          .WithHint("The operator ->> gives text, which can be cast to any type, and NULL for a null.");
    }
    std::string text = ValueText(call.args[0], row);
    if (type.IsInteger() && text.find('.') != std::string::npos) {
      const std::optional<Decimal> rounded = ParseDecimal(text, /*scale=*/0);
      if (!rounded) ThrowOutOfRange(type);
      text.clear();
      AppendDecimal(text, *rounded);
    }
    ParseValue(text, {}, call.result, row);
  }
}

Kernel FindCast(Type from, Type to);

void ArrayToArray(KernelCall& call) {
  const Type from = call.args[0].GetType().Element();
  const Type to = call.result.GetType().Element();
  const Kernel cast = FindCast(from, to);
  RowList present;
  std::string array;
  for (const uint32_t row : call.rows) {
    call.row = row;
    const Column elements = ArrayElements(call.args[0].Get<std::string_view>(row), from);
    Column converted(to, elements.Size());
    present.clear();
    for (uint32_t i = 0; i < elements.Size(); ++i) elements.IsNull(i) ? converted.SetNull(i) : present.push_back(i);
    KernelCall each{.args = {&elements, 1}, .rows = present, .result = converted, .zone = call.zone};
    cast(each);
    array.clear();
    for (size_t i = 0; i < converted.Size(); ++i) AppendElement(array, converted, i);
    call.result.Set(row, array);
  }
}

template <auto kFunction>
constexpr Kernel kKernel = RowAdapter<kFunction>::Run;

Kernel FindNumberCast(Type from, Type to) {
  const auto by_target = [&](Kernel integer, Kernel decimal, Kernel floating) {
    return to.IsInteger() ? integer : to.IsFloat() ? floating : decimal;
  };
  if (from.IsInteger()) return by_target(kKernel<Same<int64_t>>, kKernel<IntegerToDecimal>, kKernel<IntegerToFloat>);
  if (from.IsFloat()) return by_target(kKernel<FloatToInteger>, kKernel<FloatToDecimal>, kKernel<Same<double>>);
  return by_target(kKernel<DecimalToInteger>, kKernel<Same<Decimal>>, kKernel<DecimalToFloat>);
}

Kernel FindCast(Type from, Type to) {
  if (from.id == TypeId::kUnknown || from.id == TypeId::kText) return FromText;
  if (to.id == TypeId::kText) return ToText;
  if (from.IsNumber() && to.IsNumber()) return FindNumberCast(from, to);
  if (from.id == TypeId::kJsonb && (to.IsNumber() || to.id == TypeId::kBoolean)) return FromJsonb;
  if (from.IsArray() && to.IsArray()) {
    // An integer has the same bytes in an array of any width.
    const bool widens = from.Element().IsInteger() && to.Element().IsInteger() && from.element_id < to.element_id;
    if (widens) return kKernel<Same<std::string_view>>;
    return FindCast(from.Element(), to.Element()) != nullptr ? ArrayToArray : nullptr;
  }
  if (from.id == TypeId::kBoolean && to.IsInteger()) return kKernel<BooleanToInteger>;
  if (from.IsInteger() && to.id == TypeId::kBoolean) return kKernel<IntegerToBoolean>;
  if (from.id == TypeId::kTime && to.id == TypeId::kInterval) return kKernel<TimeToInterval>;
  if (from.id == TypeId::kInterval && to.id == TypeId::kTime) return kKernel<IntervalToTime>;
  if (!from.IsPointInTime()) return nullptr;
  if (to.id == TypeId::kDate) return kKernel<ToDate>;
  if (to.id == TypeId::kTimestamp) return kKernel<ToTimestamp>;
  if (to.id == TypeId::kTimestampTz) return kKernel<ToTimestampTz>;
  return to.id == TypeId::kTime && from.id != TypeId::kDate ? kKernel<ToTime> : nullptr;
}

// The type that a bare DECIMAL stands for.
Type DecimalFor(const Expr& value) {
  if (value.type.IsInteger() || value.type.id == TypeId::kDecimal) return AsDecimalType(value.type);
  if (value.IsConstant() && value.constant.IsNull(0)) return Type::Decimal(1, 0);
  if (value.IsConstant()) {
    if (const auto literal = ParseDecimal(ValueText(value.constant, 0))) return literal->NarrowestType();
  }
  return QuotientType({}, {});
}

// The same for the elements of a bare DECIMAL[].
Type DecimalElementFor(const Expr& value) {
  if (value.type.IsArray() && value.type.Element().IsNumber())
    return DecimalFor({.kind = Expr::Kind::kColumn, .type = value.type.Element()});
  if (!value.IsConstant()) return QuotientType({}, {});
  if (value.constant.IsNull(0)) return Type::Decimal(1, 0);
  int whole = 1;
  int scale = 0;
  for (const std::optional<std::string>& text : SplitArrayText(ValueText(value.constant, 0))) {
    const std::optional<Decimal> literal = text ? ParseDecimal(*text) : Decimal();
    const Type type = literal ? literal->NarrowestType() : QuotientType({}, {});
    whole = std::max(whole, type.precision - type.scale);
    scale = std::max<int>(scale, type.scale);
  }
  return Type::Decimal(std::min(kMaxPrecision, whole + scale), scale);
}

}  // namespace

ExprPtr MakeCast(const ExprPtr& value, Type type, const TimeZone& zone) {
  if (type.id == TypeId::kDecimal && type.precision == 0) type = DecimalFor(*value);
  if (type == Type::ArrayOf(TypeId::kDecimal) && value->type.GetStorage() == Storage::kText) {
    type = Type::ArrayOf(DecimalElementFor(*value));
  }
  if (value->type == type) return value;
  if (value->IsConstant() && value->detail) (*static_cast<const SettleType*>(value->detail.get()))(type);
  const Kernel kernel = FindCast(value->type, type);
  if (kernel == nullptr) {
    throw Error(sqlstate::kCannotCast, "cannot cast type {} to {}", value->type.Name(), type.Name());
  }
  ExprPtr cast = MakeExpr(
      {.kind = Expr::Kind::kCall, .type = type, .args = {value}, .name = "cast", .kernel = kernel, .zone = zone});
  const bool is_literal = value->type.id == TypeId::kUnknown && value->IsConstant();
  return is_literal && !cast->IsConstant() ? MakeConstant(EvaluateConstant(*cast, /*now=*/0)) : cast;
}

}  // namespace tailrace
