#pragma once

#include <functional>

#include "base/error.h"
#include "sql/ast.h"

namespace tailrace {

struct Session;

struct StatementBounds {
  bool ends_failure = false;  // It may run in a transaction that has failed.
  bool more_follows = false;  // Outside a block, a later statement commits its writes.
};

bool EndsFailure(const ast::Statement& statement);
// Whether it changes rows or definitions.
bool Writes(const ast::Statement& statement);
void CheckNotFailed(const Session& session);

// Runs `action` as a statement: it commits unless a transaction is open, and if it throws, it changes nothing.
void Transact(Session& session, const std::function<void()>& action, StatementBounds bounds = {});
// What an error does to the transaction in progress.
void FailTransaction(Session& session);
// Whatever its state.
void RollBackTransaction(Session& session);

// As part of Transact's action.
void BeginStatement(const ast::Statement& statement, Session& session);
// Gives it a place in the script, if it is about the statement as a whole.
Error PlaceError(const Error& error, const ast::Statement& statement);

}  // namespace tailrace
