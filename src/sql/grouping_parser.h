#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// What follows GROUP BY. Fills in `group_by` and `grouping_sets`.
void ParseGroupBy(TokenCursor& tokens, ast::Select& select);

}  // namespace tailrace
