#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// Each starts at its keyword.
ast::Insert ParseInsert(TokenCursor& tokens);
ast::Modify ParseModify(TokenCursor& tokens);
ast::Truncate ParseTruncate(TokenCursor& tokens);

}  // namespace tailrace
