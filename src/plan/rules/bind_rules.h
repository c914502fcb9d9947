#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plan/binder.h"
#include "plan/rules/rule_set.h"
#include "sql/rule.h"

namespace tailrace {

// A DEFINE is kept, and bound again when a rule that it reads gets another definition.
struct WrittenRule {
  std::shared_ptr<const ast::Rule> syntax;
  TimeZone zone;
  int64_t number = 0;  // In the order of the statements.
  bool is_new = true;  // Its offsets are into the script that is running.
};

// A rule's name and all its definitions.
struct NamedRule {
  std::string name;
  std::vector<std::shared_ptr<const WrittenRule>> definitions;
};

// The names of the streams and rules whose events it mentions.
std::vector<ast::Name> EventTypesOf(const ast::Rule& rule);

// One rule, or the rules of a cycle. Gives the plan of each.
Plans BindRules(std::span<const NamedRule> rules, BindContext& context);

}  // namespace tailrace
