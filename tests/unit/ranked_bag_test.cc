#include "data/ranked_bag.h"

#include <gtest/gtest.h>

#include <map>

#include "base/random.h"

namespace tailrace {
namespace {

void ExpectSame(const RankedBag<int64_t>& bag, const std::map<int64_t, int64_t>& counts) {
  std::vector<std::pair<const int64_t, int64_t>> listed;
  bag.ForEach([&](int64_t value, int64_t count) { listed.emplace_back(value, count); });
  ASSERT_TRUE(std::ranges::equal(listed, counts));
  int64_t rank = 0;
  for (const auto& [value, count] : counts) {
    for (int64_t i = 0; i < count; ++i) ASSERT_EQ(bag.At(rank++), value);
  }
  ASSERT_EQ(bag.Size(), rank);
}

// Enough values for three levels, taken out again from the left, from the right and from all over.
TEST(RankedBag, FindsEveryRankAsItGrowsAndShrinks) {
  for (uint64_t seed = 0; seed < 3; ++seed) {
    Random random(seed);
    RankedBag<int64_t> bag;
    std::map<int64_t, int64_t> counts;
    const auto add = [&](int64_t value, int64_t count) {
      bag.Add(value, count);
      if ((counts[value] += count) == 0) counts.erase(value);
    };
    for (int i = 0; i < 12000; ++i) add(random.Below(10000), random.Below(5) - 1);
    ExpectSame(bag, counts);

    ByteWriter saved;
    bag.Save(saved);
    ByteReader in(saved.Bytes());
    RankedBag<int64_t> restored;
    restored.Restore(in);
    ExpectSame(restored, counts);

    while (!counts.empty()) {
      auto victim = counts.lower_bound(seed == 0 ? 0 : seed == 1 ? INT64_MAX : random.Below(10000));
      if (victim == counts.end()) --victim;
      add(victim->first, -victim->second);
      if (counts.size() % 1000 == 0 || counts.size() < 70) ExpectSame(bag, counts);
    }
  }
}

}  // namespace
}  // namespace tailrace
