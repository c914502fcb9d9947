#include <algorithm>
#include <map>

#include "engine/session.h"
#include "plan/rules/bind_rules.h"

// DEFINE. A rule's plan holds those of the rules that it reads, so one that gets another definition is bound again
// with all that read it.
namespace tailrace {
namespace {

using NameSet = std::set<std::string>;

void BindTogether(const std::vector<CatalogEntry*>& cycle, Session& session) {
  std::vector<NamedRule> rules;
  for (const CatalogEntry* entry : cycle) rules.push_back({entry->name, entry->rule});
  Resolver resolver(session);
  const Plans plans = BindRules(rules, resolver);
  for (const CatalogEntry* entry : cycle) resolver.reads.insert(entry->name);
  for (size_t i = 0; i < cycle.size(); ++i) {
    cycle[i]->plan = plans[i];
    cycle[i]->inputs = ConnectorsOf(*plans[i]);
    cycle[i]->reads = resolver.reads;
    cycle[i]->reads.erase(cycle[i]->name);
  }
}

// The rule and all that depend on it. What else reads it has its plan built in, and may be running.
std::vector<CatalogEntry*> RulesOver(const CatalogEntry& rule, Catalog& catalog) {
  const NameSet names = catalog.WithDependants({rule.name});
  std::vector<CatalogEntry*> rules;
  for (const CatalogEntry& entry : catalog.Entries()) {
    if (!names.contains(entry.name)) continue;
    if (entry.kind != ast::ObjectKind::kRule) {
      throw Error(sqlstate::kHasDependants, "cannot add a definition to rule \"{}\" because {} \"{}\" depends on it",
                  rule.name, KindName(entry.kind), entry.name)
          .WithHint("Write all definitions of a rule before the views and sinks that read it.");
    }
    rules.push_back(catalog.Find({entry.name, /*quoted=*/true}));
  }
  return rules;
}

// Each cycle, or rule that is in none, after those that it reads.
std::vector<std::vector<CatalogEntry*>> CyclesOf(const std::vector<CatalogEntry*>& rules) {
  std::map<std::string, const CatalogEntry*> by_name;
  for (const CatalogEntry* rule : rules) by_name[rule->name] = rule;
  // The rules of a cycle reach the same ones, and their readers reach more.
  std::map<std::pair<size_t, NameSet>, std::vector<CatalogEntry*>> by_reach;
  for (CatalogEntry* rule : rules) {
    NameSet reached = {rule->name};
    for (std::vector<const CatalogEntry*> open = {rule}; !open.empty();) {
      const NameSet& reads = open.back()->reads;
      open.pop_back();
      for (const std::string& name : reads) {
        if (by_name.contains(name) && reached.insert(name).second) open.push_back(by_name[name]);
      }
    }
    by_reach[{reached.size(), reached}].push_back(rule);
  }
  std::vector<std::vector<CatalogEntry*>> cycles;
  for (auto& [reach, cycle] : by_reach) cycles.push_back(std::move(cycle));
  return cycles;
}

void AddDefinition(CatalogEntry& rule, const std::shared_ptr<const WrittenRule>& written, Session& session) {
  const std::vector<CatalogEntry*> affected = RulesOver(rule, session.catalog);
  std::vector<CatalogEntry> before;
  for (const CatalogEntry* entry : affected) before.push_back(*entry);
  try {
    rule.rule.push_back(written);
    for (const ast::Name& type : EventTypesOf(*written->syntax)) {
      if (const CatalogEntry* read = session.catalog.Find(type)) rule.reads.insert(read->name);
    }
    for (const std::vector<CatalogEntry*>& cycle : CyclesOf(affected)) BindTogether(cycle, session);
  } catch (...) {
    for (size_t i = 0; i < affected.size(); ++i) *affected[i] = std::move(before[i]);
    throw;
  }
}

}  // namespace

void Execute(const ast::Define& define, const std::string& text, Session& session) {
  session.CheckCanDefine("DEFINE");
  const ast::Name& name = define.rule->name;
  const auto written =
      std::make_shared<WrittenRule>(WrittenRule{define.rule, session.zone, ++session.database.rule_definitions});
  if (CatalogEntry* old = session.catalog.Find(name)) {
    if (old->kind != ast::ObjectKind::kRule)
      throw Error(sqlstate::kDuplicateTable, "relation \"{}\" already exists", old->name).At(name.offset);
    AddDefinition(*old, written, session);
    old->definition += ";\n" + text;
    old->definitions.push_back(session.definition);
  } else {
    CatalogEntry entry{.kind = ast::ObjectKind::kRule, .name = name.text, .definition = text, .rule = {written}};
    BindTogether({&entry}, session);
    session.AddToCatalog(std::move(entry));
  }
  written->is_new = false;
  // A misspelled one would tie nothing together, and say nothing.
  for (const ast::Name& parameter : define.rule->unused_parameters) {
    session.Notice(fmt::format("rule {} gives the parameter {} a value, and never uses it", name.text, parameter.text));
  }
}

}  // namespace tailrace
