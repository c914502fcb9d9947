#include "state/text_log.h"

#include <gtest/gtest.h>

#include "state_rig.h"

namespace tailrace {
namespace {

TEST(TextLog, AgreesWithAQueueThroughFlushesAndRestartsAndLetsOldTextsGo) {
  Random random(1);
  StateRig kept;
  TextLog* log = nullptr;
  const auto build = [&] { log = &kept.State().Create<TextLog>(); };
  kept.Restart(1, build);
  std::deque<std::string> twin;
  const auto some = [&] { return random.Below(random.Below(8) == 0 ? 9000 : 5); };
  for (int step = 0, number = 0; step < 80; ++step) {
    for (int64_t left = some(); left > 0; --left) log->Append(twin.emplace_back(std::to_string(number++)));
    for (int64_t left = some(); left > 0 && !twin.empty(); --left, twin.pop_front()) log->DropOldest();
    kept.Disturb();
    if (random.Below(10) != 0) continue;
    kept.Restart(1, build);
    ASSERT_TRUE(log->Texts() == twin) << "step " << step;
  }
  while (!log->Texts().empty()) log->DropOldest();
  EXPECT_LT(kept.SavedBytes(), 4096 * 12);  // What is left of one pane.
}

}  // namespace
}  // namespace tailrace
