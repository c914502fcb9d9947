#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// Whether a query starts `ahead` tokens from here.
bool AtQuery(const TokenCursor& tokens, size_t ahead = 0);

// Given `emit`, also reads EMIT FINAL, after the query or inside parentheses that enclose all of it.
ast::QueryPtr ParseQuery(TokenCursor& tokens, ast::Emit* emit = nullptr);

// The same, but a name or a file will do too, and stands for SELECT * FROM it.
ast::QueryPtr ParseQueryOrTable(TokenCursor& tokens, ast::Emit* emit = nullptr);

}  // namespace tailrace
