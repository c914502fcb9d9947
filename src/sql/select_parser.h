#pragma once

#include <vector>

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// Each starts after its keyword, and stops before ORDER BY. The first gives what is written around its list, if
// anything.
std::optional<StreamOperator> ParseSelect(TokenCursor& tokens, ast::Select& select);
void ParseValues(TokenCursor& tokens, ast::Values& values);

// What follows SELECT or RETURNING.
void ParseSelectItems(TokenCursor& tokens, std::vector<ast::SelectItem>& items);

// An expression, or DEFAULT.
void ParseValue(TokenCursor& tokens, ast::Expr& out);

// Makes `query` a SELECT * and returns its FROM clause, yet to be filled in.
ast::TableRef& SelectAllFrom(ast::Query& query);

}  // namespace tailrace
