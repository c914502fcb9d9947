#pragma once

#include <string>
#include <string_view>

#include "data/json_syntax.h"
#include "data/jsonb.h"

// JSONB from JSON and back.
namespace tailrace {

enum class JsonStyle : uint8_t {
  kSpaced,    // {"a": 1, "b": 2}, as PostgreSQL prints it.
  kCompact,   // {"a":1,"b":2}
  kIndented,  // A line for each value.
};

// Appends the value that the text spells. Throws if it spells none. JSONB has no NaN or infinity, so where the
// dialect allows them they become strings, as in to_jsonb.
void ParseJsonb(std::string_view text, std::string& out, JsonDialect dialect = JsonDialect::kStrict);
// Throws if the text would be too long: a number with an exponent is written out.
void AppendJsonbText(std::string& out, Jsonb value, JsonStyle style = JsonStyle::kSpaced);

}  // namespace tailrace
