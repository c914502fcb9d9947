#include "engine/serving/definitions.h"

#include <algorithm>

#include "engine/serving/attendant.h"
#include "engine/serving/permissions.h"
#include "sql/parser.h"

namespace tailrace {
namespace {

using ObjectNames = std::set<std::string>;

// While it lives, no other session changes the catalog.
class CatalogLock {
 public:
  explicit CatalogLock(Session& session) : session_(session), is_outermost_(session.database.definer != &session) {
    if (!is_outermost_) return;
    session.attendant->WaitUntil([&] { return session.database.definer == nullptr; });
    // Others commit during a long definition, and their steps must not wait for a checkpoint of an earlier one.
    if (session.keeper) session.keeper->CheckpointIfNeeded();
    session.database.definer = &session;
  }
  CatalogLock(const CatalogLock&) = delete;
  CatalogLock& operator=(const CatalogLock&) = delete;

  ~CatalogLock() {
    if (!is_outermost_) return;
    RollBackChange(session_);
    session_.database.definer = nullptr;
    for (Session* other : session_.database.sessions) other->attendant->EndOrphanedSubscriptions();
    session_.scheduler.StartFeeds();
  }

 private:
  Session& session_;
  bool is_outermost_;
};

// Until no paused statement uses these, what depends on them, or what they are indexes of.
void AwaitUnused(ObjectNames names, Session& session) {
  for (const CatalogEntry& entry : session.catalog.Entries()) {
    if (entry.indexed && names.contains(entry.name)) names.insert(entry.indexed->name);
  }
  names = session.catalog.WithDependants(std::move(names));
  const auto uses_one = [&](const Session* other) {
    return other != &session &&
           std::ranges::any_of(other->in_use, [&](const auto& name) { return names.contains(name); });
  };
  session.attendant->WaitUntil([&] { return std::ranges::none_of(session.database.sessions, uses_one); });
}

void DropNow(const ObjectNames& named, Session& session) {
  AwaitUnused(named, session);
  const ObjectNames all = session.catalog.WithDependants(named);
  session.transaction.Discard([&](const std::string& name) { return all.contains(name); });
  DropObjects(named, session);
}

// A rollback has to finish, so it is not cancelled, and an error only becomes a notice.
void OnRollback(std::function<void()> undo, Session& session) {
  session.transaction.OnRollback([undo = std::move(undo), &session] {
    const InterruptShield shield(/*up=*/true);
    try {
      const CatalogLock lock(session);
      undo();
    } catch (const Error& error) {
      session.Notice("a definition could not be rolled back: " + error.message);
    }
  });
}

void DefineAgain(const Definition& definition, Session& session) {
  ast::Statement statement = ParseScript(definition.text).at(0);
  if (auto* create = std::get_if<ast::Create>(&statement.node)) {
    create->or_replace = true;
    create->if_not_exists = false;
  }
  if (auto* create = std::get_if<ast::CreateFunction>(&statement.node)) create->or_replace = true;
  const Settings own = session.GetSettings();
  session.SetSettings(definition.settings);
  try {
    ExecuteDefinition(statement, session);
  } catch (const Error&) {
    session.SetSettings(own);
    throw;
  }
  session.SetSettings(own);
}

void Doom(const ObjectNames& named, Session& session) {
  ObjectNames added;
  for (const std::string& name : session.catalog.WithDependants(named)) {
    if (session.doomed.insert(name).second) added.insert(name);
  }
  session.transaction.OnRollback([added, &session] {
    for (const std::string& name : added) session.doomed.erase(name);
  });
}

// Another session may have dropped some, or have made something that depends on them.
ObjectNames CheckDoomed(Session& session) {
  ObjectNames names;
  for (const CatalogEntry& entry : session.catalog.Entries()) {
    if (!session.catalog.IsHidden(entry)) continue;
    session.catalog.CheckUnused(entry);
    names.insert(entry.name);
  }
  return names;
}

// For a transaction that wants one of their names again. Tables and streams are kept for a rollback, and the others
// are defined again.
void DropDoomedEarly(Session& session) {
  const ObjectNames names = CheckDoomed(session);
  std::vector<CatalogEntry> stored;
  std::vector<std::shared_ptr<const Definition>> derived;
  for (const CatalogEntry& entry : session.catalog.Entries()) {
    if (!names.contains(entry.name)) continue;
    const bool is_stored = entry.kind == ast::ObjectKind::kTable || entry.kind == ast::ObjectKind::kStream;
    if (entry.kind == ast::ObjectKind::kSink || (is_stored && entry.dataflow)) {
      session.CheckNoTransaction(fmt::format("replacing {} \"{}\"", KindName(entry.kind), entry.name));
    }
    if (is_stored) stored.push_back(entry);
    if (!is_stored) derived.insert(derived.end(), entry.definitions.begin(), entry.definitions.end());
  }
  std::ranges::sort(derived, {}, &Definition::number);
  DropNow(names, session);
  const auto restore = [&session, stored, derived, doomed = std::exchange(session.doomed, {})] {
    for (const CatalogEntry& entry : stored) {
      if (session.catalog.Find({entry.name}) == nullptr) session.catalog.Add(entry);
    }
    if (session.keeper) session.keeper->NoteDefinition();
    for (const std::shared_ptr<const Definition>& definition : derived) DefineAgain(*definition, session);
    session.doomed = doomed;
  };
  OnRollback(restore, session);
}

bool Replaces(const ast::Statement& statement) {
  const auto* create = std::get_if<ast::Create>(&statement.node);
  const auto* function = std::get_if<ast::CreateFunction>(&statement.node);
  return (create != nullptr && create->or_replace && !create->if_not_exists) ||
         (function != nullptr && function->or_replace) || std::holds_alternative<ast::Define>(statement.node);
}

// Gives the object that it is going to replace, if any.
const CatalogEntry* MakeRoomInBlock(const ast::Name& name, const ast::Statement& statement, Session& session) {
  const CatalogEntry* old = session.catalog.FindEvenIfHidden(name);
  if (old == nullptr) return nullptr;
  if (!session.catalog.IsHidden(*old)) {
    if (!Replaces(statement)) return nullptr;
    if (old->kind == ast::ObjectKind::kSink || old->kind == ast::ObjectKind::kRule) {
      session.CheckNoTransaction(fmt::format("changing {} \"{}\"", KindName(old->kind), old->name));
    }
    const auto* create = std::get_if<ast::Create>(&statement.node);
    const bool is_stored = old->kind == ast::ObjectKind::kTable || old->kind == ast::ObjectKind::kStream;
    if (!is_stored || create == nullptr || create->kind != old->kind) return old;
    session.catalog.CheckUnused(*old);
    Doom({old->name}, session);
  }
  DropDoomedEarly(session);
  return nullptr;
}

void Define(const ast::Statement& statement, Session& session) {
  const bool is_in_block = session.transaction.state == Transaction::State::kOpen;
  const std::optional<ast::Name> name = NameDefinedBy(statement);
  const CatalogEntry* old = nullptr;
  if (name) old = is_in_block ? MakeRoomInBlock(*name, statement, session) : session.catalog.Find(*name);
  if (old != nullptr && Replaces(statement)) AwaitUnused({old->name}, session);
  if (const auto* index = std::get_if<ast::CreateIndex>(&statement.node)) {
    AwaitUnused({session.catalog.Get(index->relation).name}, session);
  }
  const std::shared_ptr<const Definition> former = old != nullptr ? old->definitions.front() : nullptr;
  const size_t objects = session.catalog.Entries().size();
  ExecuteDefinition(statement, session);
  session.outcomes.clear();
  if (!is_in_block) return;

  if (former) {
    const auto put_back = [&session, former, name] {
      AwaitUnused({name->text}, session);
      DefineAgain(*former, session);
    };
    return OnRollback(put_back, session);
  }
  if (session.catalog.Entries().size() == objects) return;  // IF NOT EXISTS
  const CatalogEntry& made = session.catalog.Entries().back();
  const auto drop = [&session, made_name = made.name, definition = made.definitions.front()] {
    const CatalogEntry* entry = session.catalog.Find({made_name, /*quoted=*/true});
    if (entry != nullptr && entry->definitions.front()->identity == definition->identity) DropNow({made_name}, session);
  };
  OnRollback(drop, session);
}

}  // namespace

bool NeedsCatalog(const ast::Statement& statement) {
  return IsDefinition(statement) || std::holds_alternative<ast::Drop>(statement.node) ||
         std::holds_alternative<ast::Checkpoint>(statement.node) ||
         std::holds_alternative<ast::Advance>(statement.node);
}

void ExecuteWithCatalog(const ast::Statement& statement, Session& session) {
  const bool is_in_block = session.transaction.state == Transaction::State::kOpen;
  if (!is_in_block) session.transaction.Commit(session.scheduler, session.catalog);  // Of the statements before it.
  const CatalogLock lock(session);
  CheckAllowed(statement, session);  // Again, since the catalog may have changed while it waited.
  if (IsDefinition(statement)) return Define(statement, session);
  const auto* drop = std::get_if<ast::Drop>(&statement.node);
  if (drop == nullptr) return Dispatch(statement, session);
  const ObjectNames names = NamesToDrop(*drop, session);
  is_in_block ? Doom(names, session) : DropNow(names, session);
}

// The writes go first, so that a crash in between loses no rows that the transaction has moved.
void CommitWithDrops(const std::function<void()>& commit, Session& session) {
  const CatalogLock lock(session);
  const ObjectNames names = CheckDoomed(session);
  AwaitUnused(names, session);
  session.attendant->KeepTurn();
  commit();
  session.doomed.clear();
  DropObjects(names, session);
}

}  // namespace tailrace
