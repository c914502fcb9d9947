#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time_zone.h"
#include "data/column.h"

namespace tailrace::http {

// What is posted to /v1/sql: SQL as it is, or {"sql": "...", "parameters": [...]}. No SQL starts with a brace.
struct SqlBody {
  static SqlBody Parse(std::string_view body);

  // A string is read as a literal of the type would be, except for JSONB, which takes any value as it is.
  std::vector<Column> ParametersAs(std::span<const Type> types, const TimeZone& zone) const;

  std::string sql;
  std::vector<std::string> parameters;  // Each is JSONB.
};

}  // namespace tailrace::http
