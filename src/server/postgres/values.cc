#include "server/postgres/values.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/calendar.h"
#include "data/array.h"
#include "data/decimal.h"
#include "data/interval.h"
#include "data/number_text.h"
#include "data/value_text.h"
#include "server/postgres/wire.h"

namespace tailrace::postgres {
namespace {

constexpr int64_t kYear2000 = Midnight({2000, 1, 1});
constexpr uint64_t kTopBit = uint64_t{1} << 63;  // A stored UUID has it flipped.
constexpr char kJsonbVersion = 1;
constexpr uint16_t kNegativeSign = 0x4000;

// A NUMERIC is a count of digits in base 10000, the power of the first, a sign, a number of places, and those digits.
void AppendNumeric(std::string& out, Decimal value) {
  UInt128 rest = value.digits < 0 ? -value.digits : value.digits;
  std::array<int16_t, 12> digits{};  // The lowest first.
  int count = 0;
  if (const int odd_places = value.scale % 4; odd_places > 0) {
    digits[count++] = static_cast<int16_t>(rest % kPowersOfTen[odd_places] * kPowersOfTen[4 - odd_places]);
    rest /= kPowersOfTen[odd_places];
  }
  for (; rest > 0; rest /= 10000) digits[count++] = static_cast<int16_t>(rest % 10000);
  int lowest = 0;
  while (lowest < count && digits[lowest] == 0) ++lowest;
  AppendNumber<int16_t>(out, count - lowest);
  AppendNumber<int16_t>(out, value.digits == 0 ? 0 : count - 1 - (value.scale + 3) / 4);
  AppendNumber<uint16_t>(out, value.digits < 0 ? kNegativeSign : 0);
  AppendNumber<int16_t>(out, value.scale);
  while (count > lowest) AppendNumber<int16_t>(out, digits[--count]);
}

void AppendBinaryArray(std::string& out, std::string_view array, Type element) {
  const Column elements = ArrayElements(array, element);
  const bool* nulls = elements.Nulls();
  AppendNumber<int32_t>(out, array.empty() ? 0 : 1);
  AppendNumber<int32_t>(out, nulls != nullptr && std::count(nulls, nulls + elements.Size(), true) > 0 ? 1 : 0);
  AppendNumber<Oid>(out, OidOf(element));
  if (array.empty()) return;
  AppendNumber<int32_t>(out, elements.Size());
  AppendNumber<int32_t>(out, 1);
  for (size_t row = 0; row < elements.Size(); ++row) {
    if (elements.IsNull(row)) {
      AppendNumber<int32_t>(out, -1);
    } else {
      AppendCounted(out, [&] { AppendBinary(out, elements, row); });
    }
  }
}

[[noreturn]] void ThrowBadBinary(std::string_view type) {
  throw Error(sqlstate::kBadBinary, "incorrect binary data format for type {}", type);
}

void ReadBinaryArray(std::string_view bytes, Oid oid, Column& column, size_t row) {
  const std::vector<std::optional<std::string_view>> parts = SplitBinaryArray(bytes, oid);
  Column elements(column.GetType().Element(), parts.size());
  std::string array;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i]) {
      ReadBinary(*parts[i], ElementOf(oid), elements, i);
    } else {
      elements.SetNull(i);
    }
    AppendElement(array, elements, i);
  }
  column.Set(row, array);
}

// Most have at most 16 digits, and need no way round through text. Nothing for any other, valid or not.
std::optional<Decimal> ReadShortNumeric(std::string_view bytes) {
  if (bytes.size() < 8 || bytes.size() > 16) return std::nullopt;
  const auto field = [&](size_t index) { return LoadNumber<uint16_t>(&bytes[2 * index]); };
  const int count = field(0);
  const int sent_places = 4 * (count - 1 - static_cast<int16_t>(field(1)));
  if (std::ssize(bytes) != 8 + 2 * count || sent_places < 0 || sent_places > 16 || (field(2) & ~kNegativeSign) != 0)
    return std::nullopt;
  int64_t digits = 0;
  for (int i = 0; i < count; ++i) {
    if (field(4 + i) > 9999) return std::nullopt;
    digits = digits * 10000 + field(4 + i);
  }
  const int places = std::min<int>(field(3), sent_places);
  digits /= static_cast<int64_t>(kPowersOfTen[sent_places - places]);
  return Decimal{field(2) == kNegativeSign ? -digits : digits, places};
}

int64_t CheckedTime(Int128 since_2000, Type type) {
  const Int128 time = since_2000 + kYear2000;
  if (time < kMinTime || time > kMaxTime) ThrowOutOfRange(type);
  return static_cast<int64_t>(time);
}

}  // namespace

void AppendText(std::string& out, const Column& column, size_t row, const TimeZone& zone) {
  if (column.GetType().id != TypeId::kBoolean) return AppendValue(out, column, row, zone);
  out += column.Get<bool>(row) ? 't' : 'f';
}

void AppendBinary(std::string& out, const Column& column, size_t row) {
  const Type type = column.GetType();
  switch (type.id) {
    case TypeId::kBoolean:
      return AppendNumber<uint8_t>(out, column.Get<bool>(row) ? 1 : 0);
    case TypeId::kSmallInt:
      return AppendNumber<int16_t>(out, column.Get<int64_t>(row));
    case TypeId::kInteger:
      return AppendNumber<int32_t>(out, column.Get<int64_t>(row));
    case TypeId::kBigInt:
    case TypeId::kTime:
      return AppendNumber<int64_t>(out, column.Get<int64_t>(row));
    case TypeId::kDecimal:
      return AppendNumeric(out, {column.Get<Int128>(row), type.scale});
    case TypeId::kReal:
      return AppendNumber<uint32_t>(out, std::bit_cast<uint32_t>(static_cast<float>(column.Get<double>(row))));
    case TypeId::kDouble:
      return AppendNumber<uint64_t>(out, std::bit_cast<uint64_t>(column.Get<double>(row)));
    case TypeId::kUnknown:
    case TypeId::kText:
    case TypeId::kBytea:
      out += column.Get<std::string_view>(row);
      return;
    case TypeId::kDate:
      return AppendNumber<int32_t>(out, FloorDiv(column.Get<int64_t>(row) - kYear2000, kDay));
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return AppendNumber<int64_t>(out, static_cast<int64_t>(Int128{column.Get<int64_t>(row)} - kYear2000));
    case TypeId::kInterval: {
      const Interval interval = Interval::Unpack(column.Get<Int128>(row));
      AppendNumber<int64_t>(out, interval.micros);
      AppendNumber<int32_t>(out, interval.days);
      return AppendNumber<int32_t>(out, interval.months);
    }
    case TypeId::kUuid:
      AppendNumber<uint64_t>(out, static_cast<uint64_t>(column.Get<Int128>(row) >> 64) ^ kTopBit);
      return AppendNumber<uint64_t>(out, column.Get<Int128>(row));
    case TypeId::kJsonb:
      return AppendValue(out += kJsonbVersion, column, row);
    case TypeId::kArray:
      return AppendBinaryArray(out, column.Get<std::string_view>(row), type.Element());
  }
}

void ReadBinary(std::string_view bytes, Oid oid, Column& column, size_t row) {
  const Type type = column.GetType();
  const auto sized = [&](size_t size) {
    if (bytes.size() != size) ThrowBadBinary(type.Name());
    return bytes.data();
  };
  switch (type.id) {
    case TypeId::kBoolean:
      return column.Set(row, *sized(1) != 0);
    case TypeId::kSmallInt:
      return column.Set<int64_t>(row, LoadNumber<int16_t>(sized(2)));
    case TypeId::kInteger:
      return column.Set<int64_t>(row, LoadNumber<int32_t>(sized(4)));
    case TypeId::kBigInt:
      return column.Set<int64_t>(row, oid == kOidOid ? LoadNumber<Oid>(sized(4)) : LoadNumber<int64_t>(sized(8)));
    case TypeId::kDecimal: {
      if (const std::optional<Decimal> value = ReadShortNumeric(bytes)) return column.Set(row, value->Fit(type));
      thread_local std::string text;
      text.clear();
      AppendNumericText(text, bytes);
      return ParseValue(text, {}, column, row);
    }
    case TypeId::kReal:
      return column.Set<double>(row, std::bit_cast<float>(LoadNumber<uint32_t>(sized(4))));
    case TypeId::kDouble:
      return column.Set(row, std::bit_cast<double>(LoadNumber<uint64_t>(sized(8))));
    case TypeId::kUnknown:
    case TypeId::kText:
      CheckEncoding(bytes);
      return column.Set(row, bytes);
    case TypeId::kBytea:
      return column.Set(row, bytes);
    case TypeId::kDate:
      return column.Set(row, CheckedTime(Int128{LoadNumber<int32_t>(sized(4))} * kDay, type));
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return column.Set(row, CheckedTime(LoadNumber<int64_t>(sized(8)), type));
    case TypeId::kTime: {
      const auto time = LoadNumber<int64_t>(sized(8));
      if (time < 0 || time > kDay) throw Error(sqlstate::kDatetimeOverflow, "time out of range");
      return column.Set(row, time);
    }
    case TypeId::kInterval: {
      const char* const fields = sized(16);
      const Interval interval{LoadNumber<int32_t>(fields + 12), LoadNumber<int32_t>(fields + 8),
                              LoadNumber<int64_t>(fields)};
      return column.Set(row, interval.Pack());
    }
    case TypeId::kUuid: {
      const UInt128 high = LoadNumber<uint64_t>(sized(16)) ^ kTopBit;
      return column.Set(row, static_cast<Int128>(high << 64 | LoadNumber<uint64_t>(bytes.data() + 8)));
    }
    case TypeId::kJsonb:
      if (oid != kJsonOid && !bytes.starts_with(kJsonbVersion)) ThrowBadBinary("jsonb");
      if (oid != kJsonOid) bytes.remove_prefix(1);
      CheckEncoding(bytes);
      return ParseValue(bytes, {}, column, row);
    case TypeId::kArray:
      return ReadBinaryArray(bytes, oid, column, row);
  }
}

std::vector<std::optional<std::string_view>> SplitBinaryArray(std::string_view bytes, Oid array) {
  const auto take = [&](size_t size) {
    if (size > bytes.size()) ThrowBadBinary(TypeOf(array).Name());
    bytes.remove_prefix(size);
    return std::string_view(bytes.data() - size, size);
  };
  const auto number = [&] { return LoadNumber<uint32_t>(take(4).data()); };
  const uint32_t dimensions = number();
  number();  // Whether any element is NULL.
  const Oid element = number();
  if (dimensions > 1) ThrowNestedArray();
  if (element != ElementOf(array) && TypeOf(element) != TypeOf(array).Element()) {
    throw Error(sqlstate::kTypeMismatch, "binary data has array element type {} instead of expected {}", element,
                ElementOf(array));
  }
  const uint32_t count = dimensions == 0 ? 0 : number();
  if (dimensions == 1 && number() != 1 && count > 0) {
    throw Error(sqlstate::kNotSupported, "an array with explicit bounds is not supported")
        .WithHint("Every array starts at 1.");
  }
  std::vector<std::optional<std::string_view>> elements;
  while (elements.size() < count) {
    const uint32_t size = number();
    elements.push_back(size == UINT32_MAX ? std::nullopt : std::optional(take(size)));
  }
  if (!bytes.empty()) ThrowBadBinary(TypeOf(array).Name());
  return elements;
}

void AppendNumericText(std::string& out, std::string_view bytes) {
  const auto field = [&](size_t index) { return LoadNumber<uint16_t>(&bytes[2 * index]); };
  if (bytes.size() < 8 || bytes.size() != 8 + 2 * size_t{field(0)}) ThrowBadBinary("numeric");
  const int count = field(0);
  const int weight = static_cast<int16_t>(field(1));
  if (field(2) >= 0xC000) throw Error(sqlstate::kNotSupported, "a DECIMAL cannot be NaN or infinite");
  if ((field(2) & ~kNegativeSign) != 0) ThrowBadBinary("numeric");
  for (int i = 0; i < count; ++i) {
    if (field(4 + i) > 9999) ThrowBadBinary("numeric");
  }
  // Digits that no DECIMAL can hold are not written out: a header of 8 bytes can ask for 200,000.
  if (count > 0 && weight > kMaxPrecision / 4) ThrowOutOfRange(TypeId::kDecimal);
  const int places = std::min<int>(field(3), kMaxPrecision + 1);
  const auto digit = [&](int power) {
    return power <= weight && weight - power < count ? field(4 + weight - power) : 0;
  };
  if (field(2) == kNegativeSign) out += '-';
  const int highest = count > 0 ? std::max(weight, 0) : 0;
  for (int power = highest; power >= 0; --power) AppendPadded(out, digit(power), power == highest ? 1 : 4);
  if (places == 0) return;
  const size_t end = (out += '.').size() + places;
  for (int power = -1; out.size() < end; --power) AppendPadded(out, digit(power), 4);
  out.resize(end);
}

}  // namespace tailrace::postgres
