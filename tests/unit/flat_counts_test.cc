#include "functions/flat_counts.h"

#include <gtest/gtest.h>

#include <map>

#include "base/random.h"

namespace tailrace {
namespace {

TEST(FlatCountsTest, AgreesWithAMapWhileItGrowsAndShrinks) {
  Random random(1);
  Bag<int64_t, FlatCounts<int64_t>> bag;
  std::map<int64_t, int64_t> model;
  for (int round = 0; round < 40; ++round) {
    const bool grows = round % 10 < 4;
    for (int i = 0; i < 3000; ++i) {
      const int64_t value = static_cast<int64_t>(random.Below(3000)) - 1000;
      const int64_t change = grows ? static_cast<int64_t>(random.Below(5)) - 2 : -model[value];
      ASSERT_EQ(bag.Add(value, change), model[value]);
      if ((model[value] += change) == 0) model.erase(value);
    }
    std::map<int64_t, int64_t> held;
    bag.ForEach([&](int64_t value, int64_t count) { EXPECT_TRUE(held.emplace(value, count).second); });
    ASSERT_EQ(held, model);
    ASSERT_EQ(bag.Counts().size(), model.size());
    ASSERT_LE(bag.Counts().capacity(), 8 * model.size() + 64);
  }
}

}  // namespace
}  // namespace tailrace
