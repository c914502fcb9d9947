// CHECKPOINT and BACKUP.

#include "engine/session.h"

namespace tailrace {

void Execute(const ast::Checkpoint& checkpoint, Session& session) {
  const std::string_view statement = checkpoint.backup ? "BACKUP" : "CHECKPOINT";
  session.CheckNoTransaction(statement);
  if (session.OnlyChecks()) return;
  if (!session.keeper) {
    throw Error(sqlstate::kWrongState, "{} needs a data folder", statement).WithHint("Start Tailrace with --data DIR.");
  }
  checkpoint.backup ? session.keeper->Backup(*checkpoint.backup) : session.keeper->Checkpoint();
}

}  // namespace tailrace
