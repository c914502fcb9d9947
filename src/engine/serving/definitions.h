#pragma once

#include <functional>

#include "sql/ast.h"

// How a connection changes the catalog, which one at a time may do.
//
// The catalog has no versions. In a transaction block a definition takes effect at once, for everybody, and a rollback
// undoes it. A DROP only hides the object from its own session, until the commit.
namespace tailrace {

struct Session;

// Whether it changes the catalog, or needs a checkpoint, which cannot be cut in the middle of a definition.
bool NeedsCatalog(const ast::Statement& statement);
void ExecuteWithCatalog(const ast::Statement& statement, Session& session);

// At the end of its connection. Those that others have built on stay.
void DropTemporaries(Session& session);

// `commit` commits the writes.
void CommitWithDrops(const std::function<void()>& commit, Session& session);

}  // namespace tailrace
