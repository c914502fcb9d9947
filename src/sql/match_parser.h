#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// If MATCH_RECOGNIZE (...) is next, `table` becomes its input, and the result takes its place.
bool AcceptMatch(TokenCursor& tokens, ast::TableRef& table);

}  // namespace tailrace
