#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// Starts at the keyword. An option with a list of columns, such as FORCE_QUOTE (a, b), becomes one option for each.
ast::Copy ParseCopy(TokenCursor& tokens);

}  // namespace tailrace
