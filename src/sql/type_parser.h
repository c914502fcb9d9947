#pragma once

#include <string>

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

ast::TypeName ParseType(TokenCursor& tokens);

// Whether TYPE 'text' is next, as opposed to a column that is named like a type.
bool AtTypedLiteral(const TokenCursor& tokens);

// What follows INTERVAL, as one text: '5' SECOND gives "5 second".
std::string ParseIntervalLiteral(TokenCursor& tokens);

}  // namespace tailrace
