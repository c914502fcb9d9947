#include "plan/query_binder.h"

namespace tailrace {

PlanPtr QueryBinder::BindRecursive(const ast::CommonTable& table) {
  return Rename(Bind(*table.query).Rows(), table.columns);
}

}  // namespace tailrace
