#pragma once

#include "plan/plan.h"
#include "sql/ast.h"

namespace tailrace {

struct Database;

// tailrace.sources, tailrace.sinks or tailrace.operators, as they are when a query starts. Null for another name.
PlanPtr ScanStatusTable(const ast::Name& name, Database& database);

}  // namespace tailrace
