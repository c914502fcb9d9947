#pragma once

#include <memory>
#include <vector>

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// ORDER BY a [ASC | DESC] [NULLS FIRST | LAST], ...
bool AcceptOrderBy(TokenCursor& tokens, std::vector<ast::OrderItem>& items);

// ([name] [PARTITION BY ...] [ORDER BY ...] [frame])
void ParseWindowDefinition(TokenCursor& tokens, ast::WindowDefinition& window);

// What follows OVER: the same, or just a name.
std::shared_ptr<const ast::WindowDefinition> ParseOver(TokenCursor& tokens);

}  // namespace tailrace
