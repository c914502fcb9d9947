#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/catalog.h"
#include "engine/change/succession.h"

namespace tailrace {

struct Session;

// Replaces objects, and builds those that depend on them anew, all or nothing. The old ones leave the catalog at once,
// but are kept until the end: their successors take over from them, and a failure puts them back. No step may feed
// both.
class CatalogChange {
 public:
  explicit CatalogChange(Session& session) : session_(session) {}

  // With its dependants. False, and it does nothing, if one of those was made by this change.
  bool Retire(const CatalogEntry& entry, std::optional<Apply> apply);
  // Null unless that name is waiting for a successor.
  const CatalogEntry* Predecessor(const ast::Name& name) const;
  // Around the execution of a definition that has one.
  std::unique_ptr<Succession> BeginSuccession(const CatalogEntry& old, const ast::Statement& statement);
  void EndSuccession(std::unique_ptr<Succession> succession);
  void NoteMade(const std::string& name) { made_.insert(name); }
  // For a name that a definition reads: if it is waiting for a successor, builds it again as it was.
  void Provide(const ast::Name& name);

  // Builds all again that still wait.
  void Commit();
  void Rollback();

 private:
  void Repeat(std::vector<std::shared_ptr<const Definition>> definitions);

  Session& session_;
  std::list<CatalogEntry> retired_;
  std::set<std::string> waiting_;
  std::set<std::string> in_progress_;
  std::set<std::string> made_;
  std::set<std::string> above_append_sinks_;
  std::map<std::string, Apply> applies_;  // What was asked of an object that these depend on.
  bool is_repeating_ = false;
  Heirs heirs_;
  std::vector<std::unique_ptr<Succession>> successions_;
};

// Whether it adds to the catalog.
bool IsDefinition(const ast::Statement& statement);
// Whether it runs steps in order to fill a table.
bool LoadsTable(const ast::Statement& statement);
void ExecuteDefinition(const ast::Statement& statement, Session& session);
// Likewise, with a record that says how.
void RunDefinition(const ast::Statement& statement, const std::shared_ptr<Definition>& definition, Session& session);
// Nothing for an index that has none.
std::optional<ast::Name> NameDefinedBy(const ast::Statement& statement);

// Makes room for `statement`, in the session's change or in a new one.
void RetireFor(const ast::Statement& statement, const CatalogEntry& old, Session& session);
// If there is one.
void CommitChange(Session& session);
void RollBackChange(Session& session);

}  // namespace tailrace
