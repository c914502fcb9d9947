#pragma once

#include <optional>

#include "plan/plan.h"

namespace tailrace {

// Whether the event time among these columns is an integer, and so not to be compared with a timestamp. Nothing if they
// have none.
inline std::optional<bool> TimeIsInteger(const PlanColumns& columns) {
  for (const PlanColumn& column : columns) {
    if (column.time.order != TimeInfo::Order::kNone) return column.type.IsInteger();
  }
  return std::nullopt;
}

}  // namespace tailrace
