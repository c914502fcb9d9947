#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

namespace tailrace {

// A line for each operator, from the result down, and for each that has state, a line that says what frees it.
std::vector<std::string> Explain(const Plan& plan);

// Whether some state can grow for as long as the input lasts.
bool StateIsUnbounded(const Plan& plan);

bool UsesNow(const Plan& plan);

}  // namespace tailrace
