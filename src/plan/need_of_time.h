#pragma once

#include "plan/plan.h"

namespace tailrace {

// False if no node of the plan can do anything in a step that brings it no row and does not end an input.
bool ActsOnTime(const Plan& plan);

}  // namespace tailrace
