#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// The columns, constraints and watermark of a stream or a table, in their parentheses.
void ParseColumns(TokenCursor& tokens, ast::Create& create);

}  // namespace tailrace
