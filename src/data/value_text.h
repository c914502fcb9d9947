#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time_zone.h"
#include "data/batch.h"
#include "data/time_text.h"

// A value of any type, to and from text.
namespace tailrace {

struct ParseRules {
  TimeZone zone;  // Of a TIMESTAMPTZ that names none.
  // A source converts a time with an offset to UTC for a TIMESTAMP column. A cast drops the offset.
  bool offset_to_utc = false;
  bool json_arrays = false;  // A source also takes [1, 2] for an array.
};

// Stores the value that `text` spells. Throws if it spells none of the column's type.
void ParseValue(std::string_view text, const ParseRules& rules, Column& column, size_t row);
// As a value of a date or timestamp type.
int64_t PointInTime(const WrittenTime& written, TypeId type, const ParseRules& rules);
std::optional<Int128> ParseUuid(std::string_view text);
// The two spellings of a BYTEA: pairs of hexadecimal digits, and bytes with \\ and \ooo escapes. False if malformed.
bool ReadHexBytes(std::string_view text, std::string& out);
bool ReadEscapedBytes(std::string_view text, std::string& out);

// The value is not NULL.
void AppendValue(std::string& out, const Column& column, size_t row, const TimeZone& zone = {});
std::string ValueText(const Column& column, size_t row, const TimeZone& zone = {});
// As it would be written in SQL.
std::string LiteralText(const Column& column, size_t row);
// "name = literal, ..."
std::string RowText(const Batch& batch, std::span<const std::string> names, size_t row);

}  // namespace tailrace
