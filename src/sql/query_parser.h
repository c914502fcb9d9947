#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// Whether a query starts here.
bool AtQuery(const TokenCursor& tokens);

// Given `emit`, also reads EMIT, after the query or inside parentheses that enclose all of it.
ast::QueryPtr ParseQuery(TokenCursor& tokens, ast::Emit* emit = nullptr);

// The same, but a name or a file will do too, and stands for SELECT * FROM it.
ast::QueryPtr ParseQueryOrTable(TokenCursor& tokens, ast::Emit* emit = nullptr);

// A query in parentheses.
ast::QueryPtr ParseSubquery(TokenCursor& tokens);
// ISTREAM(query) or the like, which is next.
ast::QueryPtr ParseDerivedStream(TokenCursor& tokens);

}  // namespace tailrace
