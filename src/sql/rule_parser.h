#pragma once

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

ast::Define ParseDefine(TokenCursor& tokens);

}  // namespace tailrace
