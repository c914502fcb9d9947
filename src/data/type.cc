#include "data/type.h"

#include <vector>

#include "base/text.h"

namespace tailrace {
namespace {

struct TypeName {
  std::string_view name;
  TypeId id;
};

// The first name of a type is the one that is printed.
constexpr TypeName kNames[] = {
    {"boolean", TypeId::kBoolean},
    {"bool", TypeId::kBoolean},
    {"smallint", TypeId::kSmallInt},
    {"int2", TypeId::kSmallInt},
    {"integer", TypeId::kInteger},
    {"int", TypeId::kInteger},
    {"int4", TypeId::kInteger},
    {"bigint", TypeId::kBigInt},
    {"int8", TypeId::kBigInt},
    {"decimal", TypeId::kDecimal},
    {"numeric", TypeId::kDecimal},
    {"real", TypeId::kReal},
    {"float4", TypeId::kReal},
    {"double precision", TypeId::kDouble},
    {"double", TypeId::kDouble},
    {"float", TypeId::kDouble},
    {"float8", TypeId::kDouble},
    {"text", TypeId::kText},
    {"varchar", TypeId::kText},
    {"character varying", TypeId::kText},
    {"string", TypeId::kText},
    {"bytea", TypeId::kBytea},
    {"date", TypeId::kDate},
    {"timestamp", TypeId::kTimestamp},
    {"timestamptz", TypeId::kTimestampTz},
    {"time", TypeId::kTime},
    {"interval", TypeId::kInterval},
    {"uuid", TypeId::kUuid},
    {"jsonb", TypeId::kJsonb},
    {"json", TypeId::kJsonb},
};

}  // namespace

std::string Type::Name() const {
  if (IsArray()) return element_id == TypeId::kUnknown ? "anyarray" : Element().Name() + "[]";
  if (id == TypeId::kDecimal && precision > 0) return fmt::format("decimal({},{})", precision, scale);
  for (const TypeName& entry : kNames) {
    if (entry.id == id) return std::string(entry.name);
  }
  return "unknown";
}

std::optional<TypeId> FindType(std::string_view name) {
  for (const TypeName& entry : kNames) {
    if (entry.name == name) return entry.id;
  }
  return std::nullopt;
}

std::string SuggestType(std::string_view name) {
  std::vector<std::string> names;
  for (const TypeName& entry : kNames) names.emplace_back(entry.name);
  return DidYouMean(name, names);
}

void ThrowValueTooLong() {
  throw Error(sqlstate::kLimitExceeded, "the result would be longer than {} MiB", kMaxValueBytes >> 20);
}

void ThrowNestedArray() {
  throw Error(sqlstate::kNotSupported, "an array of more than one dimension is not supported")
      .WithHint("JSONB can hold nested arrays.");
}

void ThrowOutOfRange(Type type) {
  const bool temporal = type.IsPointInTime() || type.id == TypeId::kInterval;
  throw Error(temporal ? sqlstate::kDatetimeOverflow : sqlstate::kOutOfRange, "{} out of range", type.Name());
}

}  // namespace tailrace
