#pragma once

#include <string>
#include <vector>

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// name [{= | =>} value], ... Adds to `options`, and refuses a name that is there already. COPY needs no sign.
void ParseOptions(TokenCursor& tokens, std::vector<ast::Option>& options, bool needs_sign = true);

// A string, a number, a word or an interval, as text.
std::string ParseOptionValue(TokenCursor& tokens);

}  // namespace tailrace
