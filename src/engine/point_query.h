#pragma once

#include "sql/ast.h"

namespace tailrace {

struct Session;

// SELECT columns FROM relation WHERE key = value [AND ...], where the values are those of a whole index of a table or a
// materialized view. Planning such a query takes several times as long as answering it, so it gets no plan.
// False, and nothing has happened, for any other query and for one that has an error.
bool TryPointQuery(const ast::Query& query, Session& session);

}  // namespace tailrace
