#include "plan/query_binder.h"

namespace tailrace {

PlanPtr BindAsOf(const ast::JoinTable& /*join*/, const BoundTable& /*left*/, const BoundTable& /*right*/,
                 const Exprs& /*conditions*/, QueryBinder& /*binder*/) {
  throw Error(sqlstate::kNotSupported, "ASOF and versioned joins are not supported yet");
}

}  // namespace tailrace
