#pragma once

#include <optional>

#include "sql/ast.h"
#include "sql/token_cursor.h"

// The syntax that CQL adds.
namespace tailrace {

// [RANGE ...], [ROWS ...] and the like, if one is next.
void AcceptBracket(TokenCursor& tokens, ast::TableRef& table);

// Takes ISTREAM, DSTREAM or RSTREAM, if a parenthesis follows it.
std::optional<StreamOperator> AcceptStreamOperator(TokenCursor& tokens);

}  // namespace tailrace
