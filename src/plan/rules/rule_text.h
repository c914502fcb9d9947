#pragma once

#include <string>
#include <vector>

#include "plan/rules/rule_set.h"
#include "plan/state_notes.h"

// What EXPLAIN says of a RuleNode.
namespace tailrace {

std::string DescribeRules(const RuleSet& rules);
std::vector<StateNote> NotesOnRules(const RuleSet& rules);

}  // namespace tailrace
