#include "engine/session.h"
#include "engine/stream.h"

// BEGIN, COMMIT, ROLLBACK, savepoints and ADVANCE.
namespace tailrace {

namespace {

void SetMode(const ast::Transaction& statement, Transaction::Mode& mode) {
  mode = {statement.isolation.value_or(mode.isolation), statement.read_only.value_or(mode.read_only)};
}

void CheckInBlock(std::string_view statement, const Transaction& transaction) {
  if (transaction.state != Transaction::State::kImplicit) return;
  throw Error(sqlstate::kNoTransaction, "{} can only be used in transaction blocks", statement);
}

void EndBlock(bool commits, Session& session) {
  Transaction& transaction = session.transaction;
  const bool has_failed = transaction.state == Transaction::State::kFailed;
  if (transaction.state == Transaction::State::kImplicit) session.Notice("there is no transaction in progress");
  if (commits && has_failed) session.Notice("the transaction had failed, and was rolled back");
  transaction.state = Transaction::State::kImplicit;
  if (!commits || has_failed) transaction.Rollback();
}

}  // namespace

// Whatever leaves no transaction open is committed by Transact.
void Execute(const ast::Transaction& statement, Session& session) {
  using Kind = ast::Transaction::Kind;
  using State = Transaction::State;
  Transaction& transaction = session.transaction;
  switch (statement.kind) {
    case Kind::kBegin:
      if (transaction.state == State::kOpen) return session.Notice("there is already a transaction in progress");
      transaction.state = State::kOpen;
      return SetMode(statement, transaction.mode = session.default_mode);
    case Kind::kCommit:
    case Kind::kRollback:
      return EndBlock(statement.kind == Kind::kCommit, session);
    case Kind::kSet:
      session.has_new_settings = true;
      if (statement.is_for_session) return SetMode(statement, session.default_mode);
      if (transaction.state == State::kImplicit) {
        return session.Notice("SET TRANSACTION can only be used in transaction blocks");
      }
      if (transaction.HasRead() &&
          statement.isolation.value_or(transaction.mode.isolation) != transaction.mode.isolation) {
        throw Error(sqlstate::kInTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query");
      }
      return SetMode(statement, transaction.mode);
    case Kind::kSavepoint:
      CheckInBlock("SAVEPOINT", transaction);
      return transaction.AddSavepoint(statement.savepoint);
    case Kind::kRelease:
      CheckInBlock("RELEASE SAVEPOINT", transaction);
      return transaction.ReleaseSavepoint(statement.savepoint);
    case Kind::kRollbackTo:
      CheckInBlock("ROLLBACK TO SAVEPOINT", transaction);
      transaction.RollBackTo(statement.savepoint);
      transaction.state = State::kOpen;
      return;
  }
}

void Execute(const ast::Advance& advance, Session& session) {
  session.CheckNoTransaction("ADVANCE");
  const std::shared_ptr<Feed> feed =
      session.catalog.Get(advance.stream, ast::ObjectKind::kStream).RelationAs<Stream>()->CurrentFeed();
  const StreamDefinition& stream = feed->Stream();
  if (!stream.event_time) {
    throw Error(sqlstate::kWrongObjectType, "stream \"{}\" has no watermark to advance", stream.name)
        .WithHint("Declare one with WATERMARK FOR.")
        .At(advance.stream.offset);
  }
  const Type declared = stream.columns[*stream.event_time].type;
  const Type type = declared.id == TypeId::kDate ? TypeId::kTimestamp
                    : declared.IsInteger()       ? TypeId::kBigInt
                                                 : declared;
  Resolver resolver(session);
  const std::optional<Column> time = BindConstant(advance.time, type, "ADVANCE", resolver);
  if (session.is_describing) return;
  feed->AdvanceTo(time->Get<int64_t>(0));
  if (session.OnlyChecks()) return;
  if (!stream.connector) session.scheduler.MakeWayFor(*feed);
  // The journal has the watermark that a step ends with, but the rows of this one go by the new one from the start.
  if (stream.connector && session.keeper) session.keeper->NoteDefinition();
  session.scheduler.Step();
}

}  // namespace tailrace
