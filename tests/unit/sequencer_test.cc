#include "state/sequencer.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/random.h"
#include "state_rig.h"

namespace tailrace {
namespace {

// Against a list that is sorted whole. Rows are (time, second key, arrival).
TEST(Sequencer, ReleasesInOrderAndKeepsArrivalOrderAmongTies) {
  using Row = std::array<int64_t, 3>;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    StateRig kept;
    Sequencer* sequencer = nullptr;
    const auto build = [&] { sequencer = &kept.State().Create<Sequencer>(LeadingColumns(2)); };
    kept.Restart(1, build);
    const int64_t disorder = 1 + random.Below(200);
    std::vector<Row> held;
    int64_t arrival = 0;
    for (int64_t step = 0, watermark = 0; step <= 200; ++step) {
      for (int64_t batches = random.Below(3); batches > 0; --batches) {
        Batch batch{.rows = static_cast<size_t>(1 + random.Below(6))};
        for (size_t i = 0; i < 3; ++i) batch.columns.emplace_back(TypeId::kBigInt, batch.rows);
        for (size_t row = 0; row < batch.rows; ++row) {
          const int64_t behind = random.Below(200) == 0 ? 9 : 0;
          held.push_back({watermark + random.Below(disorder) - behind, random.Below(2), arrival++});
          for (size_t i = 0; i < 3; ++i) batch.columns[i].Set(row, held.back()[i]);
        }
        sequencer->Add(batch);
      }
      kept.Disturb();
      if (random.Below(30) == 0) kept.Restart(1, build);
      watermark = step == 200 ? kNever : watermark + random.Below(4);
      const Batch taken = sequencer->TakeBefore(watermark);
      std::ranges::sort(held);
      const auto end = std::ranges::lower_bound(held, Row{watermark, 0, 0});
      ASSERT_EQ(taken.rows, static_cast<size_t>(end - held.begin())) << "seed " << seed;
      for (size_t row = 0; row < taken.rows; ++row) ASSERT_EQ(taken.columns[2].Get<int64_t>(row), held[row][2]);
      held.erase(held.begin(), end);
      ASSERT_EQ(sequencer->Rows(), held.size());
      ASSERT_EQ(sequencer->FirstTime(), held.empty() ? kNever : held[0][0]);
    }
  }
}

TEST(Sequencer, SavesARowOnceAndLetsNoFewRowsKeepManyOnDisk) {
  constexpr int64_t kRows = 10000;
  StateRig kept;
  Sequencer* sequencer = nullptr;
  const auto build = [&] { sequencer = &kept.State().Create<Sequencer>(LeadingColumns(1)); };
  kept.Restart(1, build);
  for (int64_t step = 0; step < 60; ++step) {
    std::vector<int64_t> times(kRows, step + 2);
    times[0] = 200;
    sequencer->Add({kRows, {IntegerColumn(times)}});
    sequencer->TakeBefore(step);
    const size_t written = kept.Checkpoint();  // A byte a row.
    EXPECT_LT(written, step < 20 ? kRows + 100 : 4 * kRows);
    EXPECT_LT(kept.SavedBytes(), 30 * kRows);
  }
  kept.Restart(1, build);
  EXPECT_EQ(sequencer->Rows(), 3 * (kRows - 1) + 60);
}

}  // namespace
}  // namespace tailrace
