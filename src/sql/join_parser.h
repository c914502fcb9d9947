#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// A table and all that JOIN adds to it.
void ParseJoins(TokenCursor& tokens, ast::TableRef& out);

// What follows FROM: the same, with commas between.
void ParseFrom(TokenCursor& tokens, ast::TableRef& out);

}  // namespace tailrace
