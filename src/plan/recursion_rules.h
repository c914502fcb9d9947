#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sql/ast.h"

// What the syntax of a WITH RECURSIVE clause says. The rules and the errors are PostgreSQL's.
namespace tailrace {

// The queries of the clause, each after the others that it reads. Throws if some read one another.
std::vector<const ast::CommonTable*> InOrderOfUse(std::span<const ast::CommonTable> with);

struct RecursiveForm {
  ast::Query base;  // Both terms are within the WITH clause of the whole, which is left out here.
  ast::Query term;
  bool all;
  // Whether what the term gives for some rows of the table is the sum of what it gives for each.
  bool linear;
};

// Nothing if the query does not read itself. Throws if it does so in a way that is not allowed.
std::optional<RecursiveForm> AsRecursive(const ast::CommonTable& table);

}  // namespace tailrace
