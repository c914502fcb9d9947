#pragma once

#include <initializer_list>

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// A length of time with units, such as `1 hour 30 min.`, becomes the text of an interval. `ends` are the words that can
// follow a length, and so are no units.
bool AcceptLengthWithUnits(TokenCursor& tokens, std::initializer_list<const char*> ends, ast::Expr& out);

}  // namespace tailrace
