// CHECKPOINT and BACKUP.
#include "engine/session.h"

namespace tailrace {

void Execute(const ast::Checkpoint& /*checkpoint*/, Session& /*session*/) {
  throw Error(sqlstate::kWrongState, "there is no folder to write a checkpoint to");
}

}  // namespace tailrace
