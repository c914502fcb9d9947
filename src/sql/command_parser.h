#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

bool AtConnectionCommand(const TokenCursor& tokens);
ast::ConnectionCommand ParseConnectionCommand(TokenCursor& tokens);

// For the statements that hold another one. Both are in parser.cc.
ast::Statement ParseStatement(TokenCursor& tokens);
// A query, or SUBSCRIBE.
ast::Run ParseRun(TokenCursor& tokens);

}  // namespace tailrace
