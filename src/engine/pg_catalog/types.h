#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "data/type.h"

// Types under the numbers and names that PostgreSQL has for them.
namespace tailrace::pg_catalog {

using Oid = int64_t;

inline constexpr Oid kArrayInput = 750;  // The function array_in.
inline constexpr Oid kDefaultCollation = 100;
// What is added to a length, or to a precision and a scale, to make a modifier.
inline constexpr int64_t kModifierBias = 4;

struct BaseType {
  Oid oid;
  Oid array;
  std::string_view name;
  std::string_view sql_name;
  int length;  // -1 if it varies.
  char category;
  Oid input;  // The function that reads it.
  std::string_view input_name;
  TypeId id = TypeId::kUnknown;  // If it is the one that stands for a type of ours.

  Oid Collation() const { return category == 'S' ? kDefaultCollation : 0; }
};

std::span<const BaseType> BaseTypes();

// As pg_attribute has it.
struct ColumnType {
  static ColumnType Of(Type type, std::optional<int64_t> max_length = {});
  Oid GetOid() const { return is_array ? base->array : base->oid; }
  // As in pg_type.
  std::string Name() const { return (is_array ? "_" : "") + std::string(base->name); }

  const BaseType* base;
  bool is_array = false;
  int64_t modifier = -1;
};

std::string FormatType(Oid oid, int64_t modifier);
// By any way to write it in SQL.
std::optional<Oid> FindTypeOid(std::string_view written);

}  // namespace tailrace::pg_catalog
