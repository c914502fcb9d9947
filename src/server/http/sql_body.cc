#include "server/http/sql_body.h"

#include "base/error.h"
#include "base/text.h"
#include "data/jsonb.h"
#include "data/jsonb_text.h"
#include "data/value_text.h"
#include "server/http/refusal.h"

namespace tailrace::http {
namespace {

Refusal BadSqlBody(std::string_view cause) {
  return {400, Error(sqlstate::kBadParameter, "{}", cause)
                   .WithHint(R"(Post SQL as it is, or {"sql": "SELECT $1::int", "parameters": [1]}.)")};
}

Column ParameterAs(Jsonb value, Type type, const TimeZone& zone) {
  if (value.GetKind() == Jsonb::Kind::kNull) return Column::Null(type);
  std::string text;
  if (value.GetKind() == Jsonb::Kind::kString && type.id != TypeId::kJsonb) {
    text = value.String();
  } else {
    AppendJsonbText(text, value, JsonStyle::kCompact);
  }
  Column column(type, 1);
  ParseValue(text, {.zone = zone, .json_arrays = true}, column, 0);
  return column;
}

}  // namespace

SqlBody SqlBody::Parse(std::string_view body) {
  if (!IsValidUtf8(body)) throw BadSqlBody("the body is not UTF-8 text");
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (body.starts_with(kByteOrderMark)) body.remove_prefix(kByteOrderMark.size());
  if (!Trim(body).starts_with('{')) return {std::string(body)};
  std::string object;
  try {
    ParseJsonb(body, object);
  } catch (const Error& error) {
    throw Refusal(400, error.In("the body"));
  }
  SqlBody parsed;
  for (JsonbCursor members({object}); !members.AtEnd();) {
    const std::string_view key = members.Next().String();
    const Jsonb value = members.Next();
    if (key == "sql") {
      if (value.GetKind() != Jsonb::Kind::kString) throw BadSqlBody("\"sql\" has to be a string");
      parsed.sql = value.String();
    } else if (key == "parameters") {
      if (!value.IsArray()) throw BadSqlBody("\"parameters\" has to be an array");
      for (JsonbCursor values(value); !values.AtEnd();) parsed.parameters.emplace_back(values.Next().bytes);
    } else {
      throw BadSqlBody(fmt::format("the body has the unknown key {}", Excerpt(key)));
    }
  }
  return parsed;
}

std::vector<Column> SqlBody::ParametersAs(std::span<const Type> types, const TimeZone& zone) const {
  if (types.size() != parameters.size()) {
    throw BadSqlBody(
        fmt::format("the statement takes {} parameters, and the request has {}", types.size(), parameters.size()));
  }
  std::vector<Column> columns;
  for (size_t i = 0; i < types.size(); ++i) {
    try {
      columns.push_back(ParameterAs({parameters[i]}, types[i], zone));
    } catch (const Error& error) {
      throw error.In(fmt::format("parameter ${}", i + 1));
    }
  }
  return columns;
}

}  // namespace tailrace::http
