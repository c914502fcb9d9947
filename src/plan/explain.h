#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

namespace tailrace {

// A line for each operator, from the result down, and for each that has state, lines that say what frees it.
std::vector<std::string> Explain(const Plan& plan);
// The line of one node.
std::string DescribeNode(const Plan& node);

}  // namespace tailrace
