#pragma once

#include <string_view>
#include <vector>

#include "sql/ast.h"

namespace tailrace {

// How deep SQL and JSON may nest.
inline constexpr int kMaxNesting = 1000;

// Statements are separated by semicolons. Throws at the first error, so a script with a slip in it does nothing.
std::vector<ast::Statement> ParseScript(std::string_view script);

}  // namespace tailrace
