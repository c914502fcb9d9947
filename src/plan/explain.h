#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "plan/plan.h"

namespace tailrace {

// More lines to go under some nodes.
using PlanNotes = std::unordered_map<const Plan*, std::vector<std::string>>;

// A line for each operator, from the result down, and for each that has state, lines that say what frees it.
std::vector<std::string> Explain(const Plan& plan, const PlanNotes& notes = {});
// The line of one node.
std::string DescribeNode(const Plan& node);

}  // namespace tailrace
