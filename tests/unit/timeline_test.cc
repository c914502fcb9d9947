#include "state/timeline.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/random.h"
#include "state_rig.h"

namespace tailrace {
namespace {

using TimedRow = std::pair<int64_t, int64_t>;  // With its place in the order of arrival.

Batch ToBatch(std::span<const TimedRow> rows) {
  Batch batch{rows.size(), {Column(TypeId::kBigInt, rows.size()), Column(TypeId::kBigInt, rows.size())}};
  for (size_t row = 0; row < rows.size(); ++row) {
    batch.columns[0].Set(row, rows[row].first);
    batch.columns[1].Set(row, rows[row].second);
  }
  return batch;
}

std::vector<TimedRow> ToRows(const Batch& batch) {
  std::vector<TimedRow> rows;
  for (size_t row = 0; row < batch.rows; ++row) {
    rows.emplace_back(batch.columns[0].Get<int64_t>(row), batch.columns[1].Get<int64_t>(row));
  }
  return rows;
}

TEST(Timeline, RanksAgreeWithAListThatIsSortedWhole) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    StateRig kept;
    Timeline* timeline = nullptr;
    const auto build = [&] { timeline = &kept.State().Create<Timeline>(0); };
    kept.Restart(1, build);
    const int64_t disorder = 1 + random.Below(60);
    std::vector<TimedRow> all;
    for (int64_t step = 0, watermark = -50, held = 0; step < 100; ++step) {
      const int64_t former = std::ssize(all);
      const int64_t boundary = held + random.Below(former - held + 1);
      const TimedRow before_boundary = boundary > 0 ? all[boundary - 1] : TimedRow(kDawn, 0);
      std::vector<TimedRow> fresh;
      for (int64_t left = random.Below(random.Below(20) == 0 ? 900 : 6); left > 0; --left) {
        all.push_back(fresh.emplace_back(watermark + random.Below(disorder), all.size()));
      }
      watermark += random.Below(4);
      timeline->Append(fresh.empty() ? Wave() : Wave{ToBatch(fresh)}, watermark);
      kept.Disturb();
      if (random.Below(10) == 0) kept.Restart(1, build);
      std::ranges::sort(all);
      std::ranges::sort(fresh);

      ASSERT_EQ(timeline->Count(), std::ssize(all));
      ASSERT_EQ(ToRows(timeline->Fresh()), fresh);
      ASSERT_EQ(timeline->FreshBefore(boundary), std::ranges::lower_bound(fresh, before_boundary) - fresh.begin());
      if (held < std::ssize(all)) {
        const int64_t from = held + random.Below(std::ssize(all) - held);
        const int64_t to = from + 1 + random.Below(std::ssize(all) - from);
        ASSERT_EQ(ToRows(timeline->Read(from, to)), std::vector(all.begin() + from, all.begin() + to));
        ASSERT_EQ(timeline->TimeAt(from), all[from].first);
        const TimedRow next(all[from].first + 1, 0);
        ASSERT_EQ(timeline->RankOf(next.first), std::ranges::lower_bound(all, next) - all.begin());
      }
      timeline->Hold(held += random.Below((std::ssize(all) - held) / 4 + 1));
    }
    timeline->Append({}, kNever);
    timeline->Append({}, kNever);
    EXPECT_EQ(timeline->CountEntries(), 0);
    EXPECT_EQ(kept.SavedBytes(), kept.State().SaveHeads().size());
  }
}

}  // namespace
}  // namespace tailrace
