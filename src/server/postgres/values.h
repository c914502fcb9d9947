#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time_zone.h"
#include "data/column.h"
#include "server/postgres/oids.h"

// Values in the protocol's two formats.
namespace tailrace::postgres {

// For these two, the value is not NULL.
void AppendText(std::string& out, const Column& column, size_t row, const TimeZone& zone);
void AppendBinary(std::string& out, const Column& column, size_t row);

// Stores a value that was sent as `oid`, which stands for the column's type. Throws if the bytes are no such value.
void ReadBinary(std::string_view bytes, Oid oid, Column& column, size_t row);

// The bytes of each element, and nothing for a NULL.
std::vector<std::optional<std::string_view>> SplitBinaryArray(std::string_view bytes, Oid array);
// A binary NUMERIC as text, with as many places as it says that it has.
void AppendNumericText(std::string& out, std::string_view bytes);

}  // namespace tailrace::postgres
