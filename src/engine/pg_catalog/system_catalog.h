#pragma once

#include <memory>
#include <span>
#include <string>

#include "functions/expr.h"
#include "plan/plan.h"
#include "sql/ast.h"

namespace tailrace {
struct Session;
}

namespace tailrace::pg_catalog {

struct Objects;

// The schemas pg_catalog and information_schema, for one statement. Nothing of them is kept: a relation becomes a list
// of values, and a function a constant or a look-up in one, when the statement is bound.
class SystemCatalog {
 public:
  explicit SystemCatalog(Session& session) : session_(session) {}

  // Both give null for a name that is none of theirs.
  PlanPtr Resolve(const ast::NamedTable& table);
  ExprPtr BindCall(const std::string& name, std::span<const ExprPtr> args);

  Session& GetSession() const { return session_; }
  const Objects& GetObjects();

 private:
  void RefuseInDefinition(std::string_view what) const;

  Session& session_;
  std::shared_ptr<const Objects> objects_;
};

}  // namespace tailrace::pg_catalog
