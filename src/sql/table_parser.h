#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// A name, a file, a subquery or a window, without an alias.
void ParseTable(TokenCursor& tokens, ast::TableRef& out);

// What follows FROM.
void ParseFrom(TokenCursor& tokens, ast::TableRef& out);

}  // namespace tailrace
