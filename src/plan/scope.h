#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "sql/ast.h"

namespace tailrace {

// The names that an expression can use: one for each column of its input.
struct Scope {
  struct Item {
    std::string name;
    Type type;
    std::string table;
    bool hidden = false;
    bool merged = false;        // USING has put another in its place, so it answers only to its full name.
    bool in_key = false;        // Of its table.
    bool is_whole_row = false;  // The one column of a table function, which answers to its table's name too.
    size_t same_as_next = 0;    // If USING has made it a copy of a later column: how much later.
  };

  static Scope Of(const PlanColumns& columns, const std::string& table = "");

  // Nothing if no column has the name. Throws if several do.
  std::optional<size_t> TryFind(const ast::Name& name, const std::optional<ast::Name>& qualifier = {}) const;
  size_t Find(const ast::Name& name, const std::optional<ast::Name>& qualifier = {}) const;
  // What `*` or `qualifier.*` stands for.
  ColumnList Star(const std::optional<ast::Name>& qualifier) const;
  bool HasTable(const ast::Name& name) const;
  ExprPtr Reference(size_t index) const { return MakeColumnRef(index + items[index].same_as_next, items[index].type); }

  std::vector<Item> items;
  bool of_pattern = false;  // Its tables are pattern variables.
};

// A value that a subquery takes from the query around it.
struct Parameter {
  size_t number;
  ExprPtr value;
};
using OuterValues = std::vector<Parameter>;

// What a subquery can see of a query around it, and what it has used of that.
struct OuterScope {
  const Scope& scope;
  OuterScope* outer;
  OuterValues parameters;
  bool takes_aggregates = false;  // The subquery stands where the outer query can have them.
};

}  // namespace tailrace
