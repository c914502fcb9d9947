#include "operators/condition_order.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/random.h"

namespace tailrace {
namespace {

using Places = std::vector<size_t>;
using Trials = std::vector<ConditionOrder::Trial>;

constexpr uint64_t kEveryRow = UINT64_MAX;

constexpr uint64_t FirstRows(int count) { return (uint64_t{1} << count) - 1; }

Places OrderAfter(int samples, ConditionOrder& order, const Trials& trials) {
  for (int i = 0; i < samples; ++i) order.Learn(ConditionOrder::kSampleRows, trials);
  return order.Order();
}

TEST(ConditionOrder, WeighsWhatIsDroppedAgainstTheCost) {
  ConditionOrder cheap_first({false, false});
  EXPECT_EQ(OrderAfter(3, cheap_first, {{FirstRows(2), 1000}, {FirstRows(32), 10}}), (Places{1, 0}));
  ConditionOrder selective_first({false, false});
  EXPECT_EQ(OrderAfter(3, selective_first, {{FirstRows(62), 50}, {FirstRows(2), 100}}), (Places{1, 0}));
}

TEST(ConditionOrder, PutsOffAConditionThatDropsTheSameRows) {
  ConditionOrder order({false, false, false});
  const uint64_t every_other = 0x5555555555555555;
  EXPECT_EQ(OrderAfter(3, order, {{FirstRows(30), 100}, {FirstRows(31), 100}, {every_other, 100}}), (Places{0, 2, 1}));
}

TEST(ConditionOrder, FollowsAFlipWithinThreeSamples) {
  ConditionOrder order({false, false});
  EXPECT_EQ(OrderAfter(20, order, {{FirstRows(1), 100}, {kEveryRow, 100}}), (Places{0, 1}));
  EXPECT_EQ(OrderAfter(3, order, {{kEveryRow, 100}, {FirstRows(1), 100}}), (Places{1, 0}));
}

TEST(ConditionOrder, IsNotMovedByNoise) {
  ConditionOrder order({false, false});
  EXPECT_EQ(OrderAfter(8, order, {{FirstRows(8), 103}, {~FirstRows(56), 100}}), (Places{0, 1}));
  EXPECT_EQ(OrderAfter(1, order, {{FirstRows(8), 1e7}, {~FirstRows(56), 100}}), (Places{0, 1}));
}

TEST(ConditionOrder, TakesAlongWhatMayFail) {
  ConditionOrder order({false, true, false});
  EXPECT_EQ(OrderAfter(3, order, {{FirstRows(32), 1000}, {kEveryRow, 10}, {FirstRows(1), 10}}), (Places{1, 2, 0}));
}

TEST(ConditionOrder, PutsAFailingConditionBackBehindItsGuard) {
  ConditionOrder order({false, true});
  EXPECT_EQ(OrderAfter(3, order, {{FirstRows(63), 1000}, {FirstRows(1), 10}}), (Places{1, 0}));
  EXPECT_EQ(OrderAfter(1, order, {{FirstRows(63), 1000}, {FirstRows(1), 10, true}}), (Places{0, 1}));
}

TEST(ConditionOrder, NeverOvertakesWhatMayFail) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed);
    std::vector<bool> may_fail;
    for (int64_t left = 2 + random.Below(ConditionOrder::kMaxConditions - 1); left > 0; --left) {
      may_fail.push_back(random.Below(4) == 0);
    }
    ConditionOrder order(may_fail);
    for (int sample = 0; sample < 3; ++sample) {
      Trials trials;
      for (const bool fallible : may_fail) {
        trials.push_back({random.Next() | random.Next(), 1000 * random.Unit(), fallible && random.Below(20) == 0});
      }
      Places places = OrderAfter(1, order, trials);
      for (auto place = places.begin(); place != places.end(); ++place) {
        ASSERT_TRUE(!may_fail[*place] || *std::max_element(places.begin(), place + 1) == *place) << "seed " << seed;
      }
      std::ranges::sort(places);
      ASSERT_EQ(places.size(), may_fail.size()) << "seed " << seed;
      ASSERT_EQ(std::ranges::adjacent_find(places), places.end()) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace tailrace
