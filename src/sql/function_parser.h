#pragma once

#include <vector>

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// Starts at CREATE.
ast::CreateFunction ParseCreateFunction(TokenCursor& tokens);

// ([name] type, ...)
std::vector<ast::CreateFunction::Parameter> ParseParameters(TokenCursor& tokens);

// The name of one overload, such as f(integer, text).
ast::Name Signature(const ast::Name& function, const std::vector<ast::CreateFunction::Parameter>& parameters);

}  // namespace tailrace
