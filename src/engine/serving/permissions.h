#pragma once

#include <string_view>

#include "sql/ast.h"

namespace tailrace {

struct Session;

// Throws unless the session's role allows it. The files in a query are checked as they are resolved.
void CheckAllowed(const ast::Statement& statement, Session& session);
void CheckIsAdmin(std::string_view action, const Session& session);

}  // namespace tailrace
