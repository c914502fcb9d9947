#include "engine/pg_catalog/types.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "sql/type_parser.h"

namespace tailrace::pg_catalog {
namespace {

constexpr Oid kVarchar = 1043;
constexpr Oid kNumeric = 1700;

constexpr BaseType kBaseTypes[] = {
    {16, 1000, "bool", "boolean", 1, 'B', 1242, "boolin", TypeId::kBoolean},
    {17, 1001, "bytea", "bytea", -1, 'U', 1244, "byteain", TypeId::kBytea},
    {18, 1002, "char", "\"char\"", 1, 'Z', 1245, "charin"},
    {19, 1003, "name", "name", 64, 'S', 34, "namein"},
    {20, 1016, "int8", "bigint", 8, 'N', 460, "int8in", TypeId::kBigInt},
    {21, 1005, "int2", "smallint", 2, 'N', 38, "int2in", TypeId::kSmallInt},
    {23, 1007, "int4", "integer", 4, 'N', 42, "int4in", TypeId::kInteger},
    {25, 1009, "text", "text", -1, 'S', 46, "textin", TypeId::kText},
    {26, 1028, "oid", "oid", 4, 'N', 1798, "oidin"},
    {114, 199, "json", "json", -1, 'U', 321, "json_in"},
    {700, 1021, "float4", "real", 4, 'N', 200, "float4in", TypeId::kReal},
    {701, 1022, "float8", "double precision", 8, 'N', 214, "float8in", TypeId::kDouble},
    {1042, 1014, "bpchar", "character", -1, 'S', 1044, "bpcharin"},
    {kVarchar, 1015, "varchar", "character varying", -1, 'S', 1046, "varcharin"},
    {1082, 1182, "date", "date", 4, 'D', 1084, "date_in", TypeId::kDate},
    {1083, 1183, "time", "time without time zone", 8, 'D', 1143, "time_in", TypeId::kTime},
    {1114, 1115, "timestamp", "timestamp without time zone", 8, 'D', 1312, "timestamp_in", TypeId::kTimestamp},
    {1184, 1185, "timestamptz", "timestamp with time zone", 8, 'D', 1150, "timestamptz_in", TypeId::kTimestampTz},
    {1186, 1187, "interval", "interval", 16, 'T', 1160, "interval_in", TypeId::kInterval},
    {kNumeric, 1231, "numeric", "numeric", -1, 'N', 1701, "numeric_in", TypeId::kDecimal},
    {2205, 2210, "regclass", "regclass", 4, 'N', 2218, "regclassin"},
    {2206, 2211, "regtype", "regtype", 4, 'N', 2220, "regtypein"},
    {2950, 2951, "uuid", "uuid", 16, 'U', 2952, "uuid_in", TypeId::kUuid},
    {3802, 3807, "jsonb", "jsonb", -1, 'U', 3806, "jsonb_in", TypeId::kJsonb},
};

}  // namespace

std::span<const BaseType> BaseTypes() { return kBaseTypes; }

ColumnType ColumnType::Of(Type type, std::optional<int64_t> max_length) {
  if (max_length) return {std::ranges::find(kBaseTypes, kVarchar, &BaseType::oid), false, *max_length + kModifierBias};
  const TypeId id = type.IsArray() ? type.element_id : type.id;
  ColumnType column{std::ranges::find(kBaseTypes, id == TypeId::kUnknown ? TypeId::kText : id, &BaseType::id),
                    type.IsArray()};
  if (type.precision > 0) column.modifier = (int64_t{type.precision} << 16 | type.scale) + kModifierBias;
  return column;
}

std::string FormatType(Oid oid, int64_t modifier) {
  const auto* base =
      std::ranges::find_if(kBaseTypes, [&](const BaseType& one) { return one.oid == oid || one.array == oid; });
  if (base == std::end(kBaseTypes)) return oid == 0 ? "-" : "???";
  std::string text(base->sql_name);
  if (modifier >= kModifierBias) {
    modifier -= kModifierBias;
    if (base->oid == kVarchar) text += fmt::format("({})", modifier);
    if (base->oid == kNumeric) text += fmt::format("({},{})", modifier >> 16, modifier & 0xFFFF);
  }
  return base->array == oid ? text + "[]" : text;
}

std::optional<Oid> FindTypeOid(std::string_view written) {
  // Several of these are one type to the parser.
  const std::string lower = ToLower(Trim(written));
  std::string_view name = std::string_view(lower).substr(lower.starts_with("pg_catalog.") ? sizeof "pg_catalog" : 0);
  const bool is_array = name.starts_with('_') || name.ends_with("[]");
  name = Trim(name.substr(0, name.find_first_of("([")).substr(name.starts_with('_') ? 1 : 0));
  for (const BaseType& base : kBaseTypes) {
    if (base.id == TypeId::kUnknown && (name == base.name || name == base.sql_name))
      return is_array ? base.array : base.oid;
    if (name == base.name && lower.find('(') == std::string::npos) return is_array ? base.array : base.oid;
  }
  try {
    TokenCursor tokens(written);
    const ast::TypeName type = ParseTypeOfCast(tokens);
    if (tokens.At(Token::Kind::kEnd)) return ColumnType::Of(type.type, type.max_length).GetOid();
  } catch (const Error&) {
    // Whatever is wrong with it, it names no type.
  }
  return std::nullopt;
}

}  // namespace tailrace::pg_catalog
