#pragma once

#include <string>

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

ast::TypeName ParseType(TokenCursor& tokens);
// It may also be a type of PostgreSQL's catalog, which no column can be declared with.
ast::TypeName ParseTypeOfCast(TokenCursor& tokens);
std::optional<Type> FindCatalogType(std::string_view name);

// What follows COLLATE. All that it takes mean the same.
void ParseCollation(TokenCursor& tokens);

// Whether TYPE 'text' is next, as opposed to a column that is named like a type.
bool AtTypedLiteral(const TokenCursor& tokens);

// What follows INTERVAL, as one text: '5' SECOND gives "5 second".
std::string ParseIntervalLiteral(TokenCursor& tokens);

}  // namespace tailrace
