#include "engine/session.h"
#include "engine/stream.h"

// BEGIN, COMMIT, ROLLBACK and ADVANCE.
namespace tailrace {

// Only the state changes here. Whatever leaves no transaction open is committed by the engine.
void Execute(const ast::Transaction& statement, Session& session) {
  using State = Transaction::State;
  Transaction& transaction = session.transaction;
  if (statement.kind == ast::Transaction::Kind::kBegin) {
    if (transaction.state == State::kOpen) session.Notice("there is already a transaction in progress");
    transaction.state = State::kOpen;
    return;
  }
  if (transaction.state == State::kImplicit) session.Notice("there is no transaction in progress");
  if (statement.kind == ast::Transaction::Kind::kRollback) {
    transaction.Rollback();
  } else if (transaction.state == State::kFailed) {
    session.Notice("the transaction had failed, and was rolled back");
  }
  transaction.state = State::kImplicit;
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
  feed->AdvanceTo(BindConstant(advance.time, type, "ADVANCE", session.zone, session.runtime.now).Get<int64_t>(0));
  if (session.OnlyChecks()) return;
  if (!stream.connector) session.scheduler.MakeWayFor(*feed);
  // The journal has the watermark that a step ends with, but the rows of this one go by the new one from the start.
  if (stream.connector && session.keeper) session.keeper->NoteDefinition();
  session.scheduler.Step();
}

}  // namespace tailrace
