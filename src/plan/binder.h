#pragma once

#include "plan/bind_expr.h"

// From the syntax tree of a query to its plan.
namespace tailrace {

// What a query is bound against.
class BindContext {
 public:
  virtual ~BindContext() = default;
  virtual PlanPtr Resolve(const ast::NamedTable& table) = 0;
  virtual PlanPtr Resolve(const ast::FileTable& file) = 0;
  virtual TimeZone Zone() const = 0;
  virtual int64_t Now() const = 0;
};

// The plan reports every change; see plan/optimize.h. With `targets`, the columns are cast to these types, and a
// quoted literal in VALUES is read as its target.
PlanPtr BindQuery(const ast::Query& query, BindContext& context, const Schema* targets = nullptr);

// With the leading columns renamed.
PlanPtr Rename(const PlanPtr& plan, std::span<const ast::Name> names);

// What stands after FROM: rows, and the names for their columns.
struct BoundTable {
  PlanPtr plan;
  Scope scope;
};

BoundTable BindWindow(const ast::WindowTable& window, BoundTable input, BindContext& context);
// A SELECT with the ORDER BY of its query. Columns that are only for sorting follow the first `visible`.
struct BoundSelect {
  PlanPtr plan;
  size_t visible;
  std::vector<SortKey> order;
};
BoundSelect BindSelect(const ast::Select& select, const ast::Query& query, const BoundTable& from, TimeZone zone);

}  // namespace tailrace
