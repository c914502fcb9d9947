#include "engine/catalog.h"

#include <algorithm>

namespace tailrace {

std::string_view KindName(ast::ObjectKind kind) {
  constexpr std::string_view kNames[] = {"stream", "view", "materialized view", "sink", "table", "index", "function"};
  return kNames[static_cast<size_t>(kind)];
}

// Newest first, so that a long chain of views is not freed by recursion.
Catalog::~Catalog() {
  while (!entries_.empty()) entries_.pop_back();
}

CatalogEntry* Catalog::Find(const ast::Name& name) {
  auto found = std::ranges::find(entries_, name.text, &CatalogEntry::name);
  if (found == entries_.end()) {
    found = std::ranges::find_if(entries_, [&](const CatalogEntry& entry) { return name.Matches(entry.name); });
  }
  return found == entries_.end() ? nullptr : &*found;
}

CatalogEntry& Catalog::Get(const ast::Name& name) {
  if (CatalogEntry* entry = Find(name)) return *entry;
  std::vector<std::string> names;
  for (const CatalogEntry& entry : entries_) names.push_back(entry.name);
  throw Error(sqlstate::kUndefinedTable, "relation \"{}\" does not exist", name.text)
      .WithHint(DidYouMean(name.text, names))
      .At(name.offset);
}

CatalogEntry& Catalog::Get(const ast::Name& name, ast::ObjectKind kind) {
  CatalogEntry& entry = Get(name);
  if (entry.kind == kind) return entry;
  throw Error(sqlstate::kWrongObjectType, "\"{}\" is not a {}", entry.name, KindName(kind))
      .WithHint(fmt::format("It is a {}.", KindName(entry.kind)))
      .At(name.offset);
}

void Catalog::CheckUnused(const CatalogEntry& entry, const std::set<std::string>& except) const {
  for (const CatalogEntry& other : entries_) {
    if (!other.reads.contains(entry.name) || except.contains(other.name)) continue;
    throw Error(sqlstate::kHasDependants, "cannot drop or replace {} \"{}\" because {} \"{}\" depends on it",
                KindName(entry.kind), entry.name, KindName(other.kind), other.name)
        .WithHint("Use DROP ... CASCADE to drop the dependent objects too.");
  }
}

std::vector<std::string> Catalog::Remove(std::set<std::string> names) {
  std::vector<std::string> dependants;
  for (const CatalogEntry& entry : entries_) {  // An object comes after all that it reads.
    const auto is_going = [&](const std::string& name) { return names.contains(name); };
    if (std::ranges::any_of(entry.reads, is_going) && names.insert(entry.name).second) dependants.push_back(entry.name);
  }
  for (auto entry = entries_.end(); entry != entries_.begin();) {
    if (!names.contains((--entry)->name)) continue;
    if (entry->dataflow && !entry->dataflow->Finished()) entry->dataflow->GetOutput().Release();
    entry = entries_.erase(entry);
  }
  return dependants;
}

}  // namespace tailrace
