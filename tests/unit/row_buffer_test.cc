#include "state/row_buffer.h"

#include <gtest/gtest.h>

#include <numeric>

#include "state_rig.h"

namespace tailrace {
namespace {

TEST(RowBuffer, KeepsItsRowsThroughFlushesAndRestartsAndWritesEachOnce) {
  Random random(1);
  StateRig kept;
  RowBuffer* buffer = nullptr;
  const auto build = [&] { buffer = &kept.State().Create<RowBuffer>(); };
  kept.Restart(1, build);
  std::vector<int64_t> twin;
  for (int64_t step = 1; step <= 400; ++step) {
    std::vector<int64_t> rows(1 + random.Below(step % 50 == 7 ? 3 * BatchLog::kPartRows : 200));
    std::iota(rows.begin(), rows.end(), step);
    twin.insert(twin.end(), rows.begin(), rows.end());
    buffer->Append({rows.size(), {IntegerColumn(rows)}});
    kept.Disturb();
    if (random.Below(30) == 0) kept.Restart(1, build);
    if (step % 100 != 0) continue;

    kept.Checkpoint();
    buffer->Append({1, {IntegerColumn(twin.emplace_back(-1), 1)}});
    EXPECT_LT(kept.Checkpoint(), 64);
    const Batch all = buffer->TakeAll();
    ASSERT_TRUE(std::ranges::equal(std::span(all.columns[0].Values<int64_t>(), all.rows), std::exchange(twin, {})));
    EXPECT_EQ(kept.SavedBytes(), 0);
  }
}

}  // namespace
}  // namespace tailrace
