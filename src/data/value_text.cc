#include "data/value_text.h"

#include "base/text.h"
#include "data/array_text.h"
#include "data/decimal.h"
#include "data/interval.h"
#include "data/jsonb_text.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace tailrace {
namespace {

// With the top bit flipped, UUIDs sort as signed integers.
constexpr UInt128 kUuidFlip = UInt128{1} << 127;

[[noreturn]] void ThrowUnreadable(std::string_view text, Type type) {
  if (type.IsInteger() ? LooksLikeInteger(text) : type.IsNumber() && LooksLikeNumber(text)) {
    throw Error(sqlstate::kOutOfRange, "value {} is out of range for type {}", Excerpt(text), type.Name());
  }
  SqlState state = sqlstate::kBadText;
  if (type.IsPointInTime() || type.id == TypeId::kTime) {
    state = HasFieldOutOfRange(text) ? sqlstate::kDatetimeOverflow : sqlstate::kBadDatetime;
  }
  if (type.id == TypeId::kInterval) state = sqlstate::kBadDatetime;
  if (type.id == TypeId::kBytea && text.starts_with("\\x")) state = sqlstate::kBadParameter;
  throw Error(state, "invalid input syntax for type {}: {}", type.Name(), Excerpt(text));
}

std::optional<std::string> ParseBytea(std::string_view text) {
  std::string bytes;
  if (text.starts_with("\\x") ? ReadHexBytes(text.substr(2), bytes) : ReadEscapedBytes(text, bytes)) return bytes;
  return std::nullopt;
}

std::optional<int64_t> ParsePointInTime(std::string_view text, TypeId type, const ParseRules& rules) {
  std::optional<WrittenTime> written = ParseTimestamp(text);
  if (!written) written = ParseTimestampWithMonthName(text);
  return written ? std::optional(PointInTime(*written, type, rules)) : std::nullopt;
}

void AppendUuid(std::string& out, Int128 stored) {
  const UInt128 bits = static_cast<UInt128>(stored) ^ kUuidFlip;
  for (int i = 0; i < 16; ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) out += '-';
    const auto byte = static_cast<char>(bits >> (120 - 8 * i));
    AppendHex(out, {&byte, 1});
  }
}

}  // namespace

int64_t PointInTime(const WrittenTime& written, TypeId type, const ParseRules& rules) {
  if (type == TypeId::kTimestampTz) return written.Instant(rules.zone);
  if (type == TypeId::kDate) return FloorDiv(written.local, kDay) * kDay;
  return rules.offset_to_utc ? written.Instant(TimeZone()) : written.local;
}

bool ReadHexBytes(std::string_view text, std::string& out) {
  for (text = Trim(text); !text.empty(); text = Trim(text.substr(2))) {
    if (text.size() < 2 || HexValue(text[0]) < 0 || HexValue(text[1]) < 0) return false;
    out += static_cast<char>(HexValue(text[0]) * 16 + HexValue(text[1]));
  }
  return true;
}

bool ReadEscapedBytes(std::string_view text, std::string& out) {
  while (!text.empty()) {
    const auto octal = [&](size_t i) { return i < text.size() && text[i] >= '0' && text[i] <= (i == 1 ? '3' : '7'); };
    if (text[0] != '\\' || text.starts_with("\\\\")) {
      out += text[0];
      text.remove_prefix(text[0] == '\\' ? 2 : 1);
    } else if (octal(1) && octal(2) && octal(3)) {
      out += static_cast<char>((text[1] - '0') * 64 + (text[2] - '0') * 8 + (text[3] - '0'));
      text.remove_prefix(4);
    } else {
      return false;
    }
  }
  return true;
}

std::optional<Int128> ParseUuid(std::string_view text) {
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  UInt128 bits = 0;
  int digits = 0;
  for (const char c : text) {
    if (c == '-' && digits % 4 == 0 && digits > 0 && digits < 32) continue;
    if (HexValue(c) < 0 || ++digits > 32) return std::nullopt;
    bits = bits << 4 | HexValue(c);
  }
  if (digits != 32) return std::nullopt;
  return static_cast<Int128>(bits ^ kUuidFlip);
}

void ParseValue(std::string_view text, const ParseRules& rules, Column& column, size_t row) {
  const Type type = column.GetType();
  const auto store = [&](const auto& value) {
    if (!value) ThrowUnreadable(text, type);
    column.Set(row, *value);
  };
  switch (type.id) {
    case TypeId::kBoolean:
      return store(ParseBoolean(text));
    case TypeId::kSmallInt:
    case TypeId::kInteger:
    case TypeId::kBigInt: {
      const std::optional<int64_t> value = ParseInteger(text);
      return store(value && *value <= type.IntegerMax() && *value >= -type.IntegerMax() - 1 ? value : std::nullopt);
    }
    case TypeId::kDecimal: {
      const std::optional<Decimal> value = ParseDecimal(text, type.scale);
      const Int128 limit = kPowersOfTen[type.precision];
      if (!value || value->digits >= limit || value->digits <= -limit) ThrowUnreadable(text, type);
      return column.Set(row, value->digits);
    }
    case TypeId::kReal:
      return store(ParseReal(text));
    case TypeId::kDouble:
      return store(ParseDouble(text));
    case TypeId::kUnknown:
    case TypeId::kText:
      return column.Set(row, text);
    case TypeId::kBytea:
      return store(ParseBytea(text));
    case TypeId::kDate:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return store(ParsePointInTime(text, type.id, rules));
    case TypeId::kTime:
      return store(ParseTimeOfDay(text));
    case TypeId::kInterval: {
      const std::optional<Interval> value = ParseInterval(text);
      if (!value) ThrowUnreadable(text, type);
      return column.Set(row, value->Pack());
    }
    case TypeId::kUuid:
      return store(ParseUuid(text));
    case TypeId::kJsonb: {
      std::string value;
      value.reserve(2 * text.size());
      ParseJsonb(text, value, rules.json_arrays ? JsonDialect::kOfFiles : JsonDialect::kStrict);
      return column.Set(row, value);
    }
    case TypeId::kArray:
      return column.Set(row, ParseArray(text, type.Element(), rules));
  }
}

void AppendValue(std::string& out, const Column& column, size_t row, const TimeZone& zone) {
  switch (column.GetType().id) {
    case TypeId::kBoolean:
      out += column.Get<bool>(row) ? "true" : "false";
      return;
    case TypeId::kSmallInt:
    case TypeId::kInteger:
    case TypeId::kBigInt:
      return AppendInteger(out, column.Get<int64_t>(row));
    case TypeId::kDecimal:
      return AppendDecimal(out, {column.Get<Int128>(row), column.GetType().scale});
    case TypeId::kReal:
      return AppendReal(out, static_cast<float>(column.Get<double>(row)));
    case TypeId::kDouble:
      return AppendDouble(out, column.Get<double>(row));
    case TypeId::kUnknown:
    case TypeId::kText:
      out += column.Get<std::string_view>(row);
      return;
    case TypeId::kBytea:
      return AppendHex(out += "\\x", column.Get<std::string_view>(row));
    case TypeId::kDate:
      return AppendDate(out, column.Get<int64_t>(row));
    case TypeId::kTimestamp:
      return AppendTimestamp(out, column.Get<int64_t>(row));
    case TypeId::kTimestampTz:
      return AppendTimestamp(out, column.Get<int64_t>(row), &zone);
    case TypeId::kTime:
      return AppendTime(out, column.Get<int64_t>(row));
    case TypeId::kInterval:
      return AppendInterval(out, Interval::Unpack(column.Get<Int128>(row)));
    case TypeId::kUuid:
      return AppendUuid(out, column.Get<Int128>(row));
    case TypeId::kJsonb:
      return AppendJsonbText(out, {column.Get<std::string_view>(row)});
    case TypeId::kArray:
      return AppendArrayText(out, column.Get<std::string_view>(row), column.GetType().Element(), zone);
  }
}

std::string ValueText(const Column& column, size_t row, const TimeZone& zone) {
  std::string text;
  AppendValue(text, column, row, zone);
  return text;
}

std::string LiteralText(const Column& column, size_t row) {
  if (column.IsNull(row)) return "NULL";
  const Type type = column.GetType();
  return type.IsNumber() || type.id == TypeId::kBoolean ? ValueText(column, row) : Quoted(ValueText(column, row), '\'');
}

std::string RowText(const Batch& batch, std::span<const std::string> names, size_t row) {
  std::vector<std::string> cells;
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    if (batch.columns[i].Exists())
      cells.push_back(fmt::format("{} = {}", names[i], LiteralText(batch.columns[i], row)));
  }
  return Join(cells, ", ");
}

}  // namespace tailrace
