#pragma once

#include <optional>

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// Each starts at its keyword.
ast::Create ParseCreate(TokenCursor& tokens);
ast::CreateIndex ParseCreateIndex(TokenCursor& tokens);
ast::Drop ParseDrop(TokenCursor& tokens);

// TABLE, STREAM and the like, unless the word ends the statement and so is the object's name.
std::optional<ast::ObjectKind> AcceptObjectKind(TokenCursor& tokens);

}  // namespace tailrace
