#include "engine/serving/catalog_lock.h"

#include <algorithm>

#include "engine/serving/attendant.h"

namespace tailrace {
namespace {

// Those, what depends on them, or what they are indexes of.
bool AnyIsInUse(ObjectNames names, const Session& session) {
  if (names.empty()) return false;
  for (const CatalogEntry& entry : session.catalog.Entries()) {
    if (entry.indexed && names.contains(entry.name)) names.insert(entry.indexed->name);
  }
  names = session.catalog.WithDependants(std::move(names));
  return std::ranges::any_of(session.database.sessions, [&](const Session* other) {
    return other != &session &&
           std::ranges::any_of(other->in_use, [&](const auto& used) { return names.contains(used.first); });
  });
}

}  // namespace

CatalogLock::CatalogLock(Session& session, const std::function<ObjectNames()>& at_stake)
    : session_(session), is_outermost_(session.database.definer != &session) {
  session.attendant->WaitUntil(
      [&] { return (!is_outermost_ || session.database.definer == nullptr) && !AnyIsInUse(at_stake(), session); });
  if (!is_outermost_) return;
  // Others commit during a long definition, and their steps must not wait for a checkpoint of an earlier one.
  if (session.keeper) session.keeper->CheckpointIfNeeded();
  session.database.definer = &session;
}

CatalogLock::~CatalogLock() {
  session_.in_use.clear();
  if (!is_outermost_) return;
  RollBackChange(session_);
  session_.database.definer = nullptr;
  session_.scheduler.StartFeeds();
}

void Reserve(const std::string& name, Stake stake, Session& session) {
  if (session.database.reservers.insert(&session).second) {
    session.transaction.OnEnd([&session] {
      session.reserved.clear();
      session.database.reservers.erase(&session);
    });
  }
  Stake& held = session.reserved[ToLower(name)];
  held = std::max(held, stake);
}

void CheckNotReserved(const std::string& name, Stake least, const Session& session) {
  for (const Session* other : session.database.reservers) {
    const auto held = other->reserved.find(ToLower(name));
    if (other == &session || held == other->reserved.end() || held->second < least) continue;
    throw Error(sqlstate::kConflict, "\"{}\" is part of a definition that another transaction has not committed", name)
        .WithHint("Try again once that has ended.");
  }
}

}  // namespace tailrace
