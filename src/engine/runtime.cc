#include "engine/runtime.h"

#include "engine/recovery/keeper.h"

namespace tailrace {

bool Runtime::IsRebuilding() const { return keeper != nullptr && keeper->GetPhase() == Keeper::Phase::kRebuilding; }

bool Runtime::IsReplaying() const { return keeper != nullptr && keeper->GetPhase() == Keeper::Phase::kReplaying; }

}  // namespace tailrace
