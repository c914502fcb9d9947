#pragma once

#include <concepts>
#include <initializer_list>
#include <variant>

#include "engine/pg_catalog/objects.h"
#include "engine/pg_catalog/system_catalog.h"

namespace tailrace::pg_catalog {

// Gathers the rows of a relation.
class Rows {
 public:
  // A text in a column of another type is read as that type.
  struct Cell {
    Cell(std::string_view name, bool flag) : column(name), value(flag) {}
    Cell(std::string_view name, char letter) : column(name), value(std::string(1, letter)) {}
    Cell(std::string_view name, std::integral auto number) : column(name), value(static_cast<int64_t>(number)) {}
    Cell(std::string_view name, const char* text) : column(name), value(std::string(text)) {}
    Cell(std::string_view name, std::string_view text) : column(name), value(std::string(text)) {}

    std::string_view column;
    std::variant<std::monostate, bool, int64_t, std::string> value;
  };

  // Such as "oid:oid relname relpages:int4=0". A column without a type is text, and one without a default NULL.
  explicit Rows(std::string_view columns);

  const Schema& Columns() const { return schema_; }
  void Add(std::initializer_list<Cell> cells);
  // Goes on with the last row.
  void Set(std::initializer_list<Cell> cells);
  PlanPtr Finish() &&;

 private:
  using Value = decltype(Cell::value);

  Schema schema_;
  std::vector<Value> defaults_;
  std::vector<std::vector<Value>> rows_;
};

// Those that are views in PostgreSQL have numbers from here on.
inline constexpr Oid kFirstViewOid = 12'000;

struct SystemRelation {
  Oid oid;  // 0 for the rows of a function.
  std::string_view name;
  std::string_view columns;                       // See Rows.
  void (*list)(SystemCatalog&, Rows&) = nullptr;  // Null if it is about what we do not have.
};

std::span<const SystemRelation> PgCatalogRelations();
std::span<const SystemRelation> InformationSchemaRelations();

}  // namespace tailrace::pg_catalog
