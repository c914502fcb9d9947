#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

// What keeps the connections' definitions out of each other's way.
namespace tailrace {

struct Session;

using ObjectNames = std::set<std::string>;

// While it lives, no other session changes the catalog.
class CatalogLock {
 public:
  // It first waits, without the lock, until no paused statement uses the objects that `at_stake` gives.
  CatalogLock(Session& session, const std::function<ObjectNames()>& at_stake);
  CatalogLock(const CatalogLock&) = delete;
  CatalogLock& operator=(const CatalogLock&) = delete;
  ~CatalogLock();

 private:
  Session& session_;
  bool is_outermost_;
};

// What an open transaction needs of a name, so that it can still commit or undo its definitions.
enum class Stake : uint8_t {
  kReliedOn,  // Others must not drop or replace it,
  kChanged,   // nor build on it,
  kMade,      // nor write to it.
};

// Until its transaction ends.
void Reserve(const std::string& name, Stake stake, Session& session);
// Throws kConflict if another session has that stake in the name, or a higher one.
void CheckNotReserved(const std::string& name, Stake least, const Session& session);

}  // namespace tailrace
