#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// Whether a query starts `ahead` tokens from here.
bool AtQuery(const TokenCursor& tokens, size_t ahead = 0);

// Given `emit_final`, also reads EMIT FINAL, after the query or inside parentheses that enclose all of it.
ast::QueryPtr ParseQuery(TokenCursor& tokens, bool* emit_final = nullptr);

// The same, but a name or a file will do too, and stands for SELECT * FROM it.
ast::QueryPtr ParseQueryOrTable(TokenCursor& tokens, bool* emit_final = nullptr);

}  // namespace tailrace
