#pragma once

#include <vector>

#include "sql/row_pattern.h"
#include "sql/token_cursor.h"

namespace tailrace {

inline constexpr size_t kMaxPatternVariables = 1000;

// What follows PATTERN, with its parentheses. Variables are numbered as they first appear, and added to `variables`.
RowPattern ParseRowPattern(TokenCursor& tokens, std::vector<ast::Name>& variables);

}  // namespace tailrace
