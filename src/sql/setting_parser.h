#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// Whether a statement that starts, ends or sets up a transaction is next.
bool AtTransaction(const TokenCursor& tokens);
ast::Transaction ParseTransaction(TokenCursor& tokens);

// Each starts after its keyword.
ast::Setting ParseSet(TokenCursor& tokens);
ast::Setting ParseReset(TokenCursor& tokens);
ast::Setting ParseShowSetting(TokenCursor& tokens);

}  // namespace tailrace
