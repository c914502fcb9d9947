#pragma once

#include <string>
#include <vector>

#include "engine/catalog.h"
#include "engine/pg_catalog/types.h"

// The objects of a catalog, as PostgreSQL would think of them.
namespace tailrace::pg_catalog {

struct Named {
  Oid oid;
  std::string_view name;
};

inline constexpr Named kPgCatalog{11, "pg_catalog"};
inline constexpr Named kPublic{2200, "public"};
inline constexpr Named kInformationSchema{13000, "information_schema"};
inline constexpr Named kSchemas[] = {kPgCatalog, kPublic, kInformationSchema};

// Objects have no owners, so all are said to belong to this role.
inline constexpr Named kOwner{10, "tailrace"};
// That of a user with another name.
inline constexpr Oid kConnectedRole = 16'383;

inline constexpr Named kHeap{2, "heap"};
inline constexpr Named kBtree{403, "btree"};
inline constexpr Named kStreamMethod{9000, "stream"};

struct Attribute {
  std::string name;
  ColumnType type;
  bool not_null = false;
  bool is_generated = false;
  std::string expression;  // That, or its default. Empty if there is none.
};

struct Constraint {
  enum class Kind : char { kPrimaryKey = 'p', kUnique = 'u', kCheck = 'c' };

  Oid oid;
  std::string name;
  Kind kind;
  ColumnList columns;
  Oid index = 0;
  std::string definition;
  std::string pretty_definition;  // With fewer parentheses.
};

// A row of pg_class.
struct Class {
  enum class Kind : char { kTable = 'r', kView = 'v', kMaterializedView = 'm', kIndex = 'i' };

  Oid oid;
  std::string name;
  Named schema;
  Kind kind;
  Oid access_method = 0;
  std::vector<Attribute> attributes;
  std::vector<Constraint> constraints;
  bool has_indexes = false;
  std::string_view statement;  // The one that made it.

  // Of an index.
  size_t indexed = 0;  // Among the classes.
  ColumnList key;
  bool is_unique = false;
  bool is_primary = false;
};

struct Procedure {
  Oid oid;
  std::string name;
  std::vector<ColumnType> parameters;
  ColumnType result;
  std::string_view statement;
};

// An object's number comes from its name, so it is the same in every statement and after a restart.
struct Objects {
  std::vector<Class> classes;
  std::vector<Procedure> procedures;
};

// It points into the catalog.
Objects ListObjects(const Catalog& catalog);

// In double quotes if PostgreSQL would need them.
std::string QuoteName(std::string_view name);
std::string IndexDefinition(const Class& index, const Objects& objects, bool with_schema);
// The query, as it was written.
std::string ViewDefinition(const Class& view);
// The types of the parameters, with their names.
std::string ParameterList(const Procedure& procedure);

}  // namespace tailrace::pg_catalog
