#include "plan/rules/rule_names.h"

#include <algorithm>

namespace tailrace {
namespace {

constexpr std::string_view kDaysOfTimer[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                             "Friday", "Saturday", "Sunday"};

}  // namespace

size_t RuleNames::FindEvent(const ast::Name& name, size_t end) const {
  std::vector<std::string> names;
  for (const bool by_type : {false, true}) {
    std::optional<size_t> found;
    for (size_t i = 0; i < end; ++i) {
      if (!drafts_[i].event.IsChosen()) continue;
      if (!name.Matches(names.emplace_back(by_type ? drafts_[i].written->type.text : drafts_[i].event.name))) continue;
      if (!std::exchange(found, i)) continue;
      throw Error(sqlstate::kAmbiguousColumn, "event reference \"{}\" is ambiguous", name.text)
          .WithHint("Give the events names of their own with AS.")
          .At(name.offset);
    }
    if (found) return *found;
  }
  const std::string hint = DidYouMean(name.text, names);
  throw Error(sqlstate::kUndefinedTable, "\"{}\" is no event that the rule has chosen up to here", name.text)
      .WithHint(hint.empty() ? "Name the terminator, or an EACH, LAST or FIRST that is written before." : hint)
      .At(name.offset);
}

void RuleNames::CheckAlias(const ast::Name& alias) const {
  for (size_t i = 0; i < drafts_.Size(); ++i) {
    if (!drafts_[i].event.IsChosen() || !alias.Matches(drafts_[i].event.name)) continue;
    throw Error(sqlstate::kDuplicateAlias, "event name \"{}\" specified more than once", alias.text).At(alias.offset);
  }
}

bool RuleNames::IsDefined(const ast::Name& name) const {
  return std::ranges::any_of(defined_, [&](const Defined& one) { return name.Matches(one.name); });
}

RuleNames::Visible RuleNames::Within(std::optional<size_t> event) const {
  Visible visible;
  const auto add = [&](const std::string& name, const ExprPtr& value, const std::string& table, bool needs_table) {
    visible.scope.items.push_back({.name = name, .type = value->type, .table = table, .merged = needs_table});
    visible.meanings.push_back(value);
  };
  const auto add_event = [&](size_t i, const std::string& table, bool needs_table) {
    for (size_t column = 0; column < drafts_[i].named.size(); ++column)
      add(drafts_[i].type.columns[column].name, drafts_[i].named[column], table, needs_table);
  };
  std::vector<size_t> others;
  for (size_t i = 0; i < drafts_.Size(); ++i) {
    if (i != event && drafts_[i].event.IsChosen()) others.push_back(i);
  }
  for (const size_t i : others) add_event(i, drafts_[i].event.name, event.has_value());
  if (event) {
    const std::string& name = drafts_[*event].event.name;
    add_event(*event, visible.scope.HasTable({name}) ? "" : name, /*needs_table=*/false);
    others.push_back(*event);
  }
  // An event with an alias still answers to its type, if no other could.
  for (const size_t i : others) {
    const ast::Name& type = drafts_[i].written->type;
    const auto has_type = [&](size_t other) { return type.Matches(drafts_[other].written->type.text); };
    if (!visible.scope.HasTable(type) && std::ranges::count_if(others, has_type) == 1) add_event(i, type.text, true);
  }
  for (const Defined& one : defined_) add(one.name, one.value, "", /*needs_table=*/false);
  if (event && drafts_[*event].type.kind == RuleSource::Kind::kTimer) {
    int64_t day = 0;
    for (const std::string_view name : kDaysOfTimer)
      add(std::string(name), MakeConstant(Column::Of(TypeId::kInteger, ++day)), "", /*needs_table=*/false);
  }
  return visible;
}

}  // namespace tailrace
