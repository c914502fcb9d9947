#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// A name, a file, a subquery, a window, a function or a join in parentheses, without an alias.
void ParseTable(TokenCursor& tokens, ast::TableRef& out);

// The same with LATERAL, an alias and FOR SYSTEM_TIME, where they are written.
void ParseAliasedTable(TokenCursor& tokens, ast::TableRef& out);

}  // namespace tailrace
