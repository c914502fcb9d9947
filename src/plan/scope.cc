#include "plan/scope.h"

#include <algorithm>

namespace tailrace {
namespace {

bool AnswersTo(const Scope::Item& item, const std::optional<ast::Name>& qualifier) {
  return !item.hidden && (qualifier ? qualifier->Matches(item.table) : !item.merged);
}

void CheckQualifier(const Scope& scope, const std::optional<ast::Name>& qualifier) {
  if (!qualifier || scope.HasTable(*qualifier)) return;
  std::vector<std::string> tables;
  for (const Scope::Item& item : scope.items) {
    if (!item.table.empty()) tables.push_back(item.table);
  }
  const char* problem = scope.of_pattern ? "the pattern has no variable" : "missing FROM-clause entry for table";
  throw Error(sqlstate::kUndefinedTable, "{} \"{}\"", problem, qualifier->text)
      .WithHint(DidYouMean(qualifier->text, tables))
      .At(qualifier->offset);
}

}  // namespace

Scope Scope::Of(const PlanColumns& columns, const std::string& table) {
  Scope scope;
  for (const PlanColumn& column : columns) scope.items.push_back({column.name, column.type, table});
  return scope;
}

std::optional<size_t> Scope::TryFind(const ast::Name& name, const std::optional<ast::Name>& qualifier) const {
  std::optional<size_t> found;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!name.Matches(items[i].name) || !AnswersTo(items[i], qualifier)) continue;
    if (found)
      throw Error(sqlstate::kAmbiguousColumn, "column reference \"{}\" is ambiguous", name.text).At(name.offset);
    found = i;
  }
  for (size_t i = 0; i < items.size() && !found && !qualifier; ++i) {
    if (items[i].is_whole_row && name.Matches(items[i].table)) found = i;
  }
  return found;
}

size_t Scope::Find(const ast::Name& name, const std::optional<ast::Name>& qualifier) const {
  if (const std::optional<size_t> index = TryFind(name, qualifier)) return *index;
  std::vector<std::string> names;
  for (const size_t index : Star(qualifier)) names.push_back(items[index].name);
  std::string hint = DidYouMean(name.text, names);
  if (hint.empty() && !names.empty() && names.size() <= 30) hint = fmt::format("There are: {}.", Join(names, ", "));
  throw Error(sqlstate::kUndefinedColumn, "column \"{}\" does not exist", name.text).WithHint(hint).At(name.offset);
}

ColumnList Scope::Star(const std::optional<ast::Name>& qualifier) const {
  CheckQualifier(*this, qualifier);
  ColumnList columns;
  for (size_t i = 0; i < items.size(); ++i) {
    if (AnswersTo(items[i], qualifier)) columns.push_back(i);
  }
  return columns;
}

bool Scope::HasTable(const ast::Name& name) const {
  return std::ranges::any_of(items, [&](const Item& item) { return name.Matches(item.table); });
}

}  // namespace tailrace
