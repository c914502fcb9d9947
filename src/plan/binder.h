#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plan/bind_expr.h"
#include "plan/plan.h"
#include "sql/ast.h"

// From the syntax tree of a query to its plan.
namespace tailrace {

struct SqlFunction;

// What a query is bound against.
class BindContext {
 public:
  virtual ~BindContext() = default;

  virtual PlanPtr Resolve(const ast::NamedTable& table) = 0;
  virtual PlanPtr Resolve(const ast::FileTable& file) = 0;
  // The overloads that CREATE FUNCTION has made, if any.
  virtual std::vector<std::shared_ptr<const SqlFunction>> Functions(std::string_view /*name*/) { return {}; }
  virtual void Notice(const std::string& /*text*/) {}
  virtual TimeZone Zone() const = 0;
  virtual int64_t Now() const = 0;
};

// The plan reports every change; see plan/optimize.h. With `targets`, the columns are cast to these types, and a
// quoted literal is read as its target.
PlanPtr BindQuery(const ast::Query& query, BindContext& context, const Schema* targets = nullptr);

// With the leading columns renamed.
PlanPtr Rename(const PlanPtr& plan, std::span<const ast::Name> names);

}  // namespace tailrace
