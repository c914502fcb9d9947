#pragma once

#include <vector>

#include "sql/ast.h"

namespace tailrace {

struct CatalogEntry;
struct Session;

void ReplaceObject(const CatalogEntry& old, const std::vector<const ast::Statement*>& definitions, Session& session);
void NoteKept(const CatalogEntry& entry, Session& session);

}  // namespace tailrace
