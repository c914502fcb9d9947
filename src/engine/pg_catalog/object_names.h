#pragma once

#include "engine/pg_catalog/objects.h"
#include "engine/pg_catalog/system_catalog.h"

// From the numbers of objects to texts about them, and back.
namespace tailrace::pg_catalog {

// A table of texts by number that can be made part of an expression.
class TextsByOid {
 public:
  void Add(Oid oid, std::string_view text);
  // Both are NULL for what is not there.
  ExprPtr TextOf(const ExprPtr& oid) const;
  ExprPtr OidOf(const ExprPtr& text) const;

 private:
  std::string oids_;  // As arrays.
  std::string texts_;
};

constexpr Type TypeOfNames(SystemType kind) {
  Type type(TypeId::kBigInt);
  type.system = kind;
  return type;
}

// As regclass or another such type prints them.
TextsByOid ObjectNames(SystemType kind, SystemCatalog& catalog);

// The cast of a text to such a type. A constant may be written in any way that SQL allows, and with `must_exist`, may
// also be a number. Any other text must be as the type prints it, and gives NULL otherwise.
ExprPtr ReadObjectName(SystemType kind, const ExprPtr& text, bool must_exist, SystemCatalog& catalog);
ExprPtr PrintObjectName(SystemType kind, const ExprPtr& oid, SystemCatalog& catalog);

}  // namespace tailrace::pg_catalog
