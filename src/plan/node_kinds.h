#pragma once

#include "plan/plan.h"

namespace tailrace {

template <typename... Kinds>
bool IsOneOf(const Plan& node) {
  return ((node.As<Kinds>() != nullptr) || ...);
}

}  // namespace tailrace
