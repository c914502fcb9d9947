#pragma once

#include <vector>

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// Starts at CREATE.
ast::CreateFunction ParseCreateFunction(TokenCursor& tokens);

// ([name] type, ...)
std::vector<ast::CreateFunction::Parameter> ParseParameters(TokenCursor& tokens);

}  // namespace tailrace
