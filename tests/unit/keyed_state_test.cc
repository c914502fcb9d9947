#include "state/keyed_state.h"

#include <gtest/gtest.h>

#include <map>

#include "data/bag.h"
#include "state/row_set.h"
#include "state_rig.h"

// Against a map, while it is saved a portion at a time, evicted and restored.
namespace tailrace {
namespace {

using Counts = std::map<int64_t, int64_t>;
using Groups = std::map<std::pair<int64_t, std::string>, Counts>;  // By pane and key.

// An entry is a bag, and the sum of its counts.
class BagsByText {
 public:
  explicit BagsByText(bool spills) : kept(spills) { Restart(2); }

  void Restart(size_t threads) {
    EntryLayout layout(KeyLayout({TypeId::kText}));
    bag_ = layout.payload.AddOwned<HashBag<int64_t>>();
    total_ = layout.payload.Add<int64_t>();
    kept.Restart(threads,
                 [&] { state = &kept.State().Create<KeyedState>(layout, threads, KeyedState::Keeping::kSpilling); });
  }

  void Add(int64_t pane, const std::string& key, const Counts& counts) {
    Entry entry = Find(pane, key);
    for (const auto& [value, count] : counts) {
      bag_.Get(entry).Add(value, count);
      total_.Add(entry, count);
    }
  }

  void Erase(int64_t pane, const std::string& key) {
    Entry entry = Find(pane, key);
    const size_t shard = state->ShardOf(entry);
    state->Table(shard, pane).Erase(entry);
    state->Tidy(shard, pane);
  }

  void DropBefore(int64_t pane) const {
    for (size_t shard = 0; shard < state->Shards(); ++shard) state->DropBefore(shard, pane);
  }

  void Read(int64_t pane, std::span<const Entry> entries, Groups& into) const {
    const Column keys = state->Layout().key.Decode(entries)[0];
    for (size_t i = 0; i < entries.size(); ++i) {
      const auto [group, is_new] = into.try_emplace({pane, std::string(keys.Get<std::string_view>(i))});
      EXPECT_TRUE(is_new);
      int64_t total = 0;
      for (const auto& [value, count] : bag_.Get(entries[i]).Counts()) total += group->second[value] = count;
      EXPECT_EQ(total_.Get(entries[i]), total);
    }
  }

  Groups ReadAll() const {
    Groups all;
    for (size_t shard = 0; shard < state->Shards(); ++shard) {
      for (auto& [pane, table] : state->PanesOf(shard)) {
        std::vector<Entry> entries;
        table.ListEntries(entries);
        Read(pane, entries, all);
      }
    }
    return all;
  }

  StateRig kept;
  KeyedState* state = nullptr;

 private:
  Entry Find(int64_t pane, const std::string& key) const {
    const Batch row{1, {Column::Of(TypeId::kText, key)}};
    std::vector<int64_t> words;
    std::vector<Entry> entry;
    state->Layout().key.Encode(row, words, entry);
    state->Table(state->ShardOf(entry[0]), pane).FindOrInsert(entry, entry.data());
    return entry[0];
  }

  OwnedSlot<HashBag<int64_t>> bag_;
  Slot<int64_t> total_;
};

// Some are too long to lie in an entry.
std::string KeyText(int64_t number) { return std::to_string(number) + std::string(number % 3 * 10, '.'); }

Counts ManyCounts(int64_t from, int64_t values) {
  Counts counts;
  for (int64_t value = from; value < from + values; ++value) counts[value] = 1;
  return counts;
}

void CheckAgainstMap(uint64_t seed) {
  SCOPED_TRACE(testing::Message() << "seed " << seed);
  Random random(seed);
  BagsByText bags(/*spills=*/seed % 2 == 1);
  Groups twin;
  const int64_t keys = seed % 3 == 0 ? 3 : 60;
  for (int64_t step = 0, first_pane = 0; step < 120; ++step) {
    const bool erases_most = step / 20 % 3 == 2;
    for (int64_t left = random.Below(keys / 2 + 3); left > 0; --left) {
      const std::pair group(first_pane + random.Below(2), KeyText(random.Below(keys)));
      if (random.Below(12) < (erases_most ? 10 : 1)) {
        bags.Erase(group.first, group.second);
        twin.erase(group);
        continue;
      }
      const Counts counts = random.Below(keys * 3) == 0 ? ManyCounts(random.Below(99), 400)
                                                        : Counts{{random.Below(9), random.Below(2) * 2 - 1}};
      bags.Add(group.first, group.second, counts);
      for (const auto& [value, count] : counts) {
        if ((twin[group][value] += count) == 0) twin[group].erase(value);
      }
    }
    if (random.Below(40) == 0) {
      bags.DropBefore(++first_pane);
      twin.erase(twin.begin(), twin.lower_bound({first_pane, ""}));
    }
    bags.kept.Disturb();
    if (random.Below(15) == 0) bags.Restart(1 + random.Below(3));
    ASSERT_EQ(bags.state->CountEntries(), twin.size()) << "step " << step;
    if (step % 20 == 19) {
      ASSERT_EQ(bags.ReadAll(), twin) << "step " << step;
    }
  }
  bags.DropBefore(kNever);
  EXPECT_EQ(bags.kept.SavedBytes(), 0);
}

TEST(KeyedState, AgreesWithAMapThroughFlushesEvictionsAndRestarts) {
  for (uint64_t seed = 0; seed < 18 && !HasFailure(); ++seed) CheckAgainstMap(seed);
}

TEST(KeyedState, WritesOnlyWhatHasChanged) {
  BagsByText bags(/*spills=*/false);
  for (int64_t i = 0; i < 2000; ++i) bags.Add(i % 2, KeyText(i), {{i, 1}});
  bags.Add(1, "large", ManyCounts(0, 5000));
  const size_t whole = bags.kept.Checkpoint();
  EXPECT_EQ(bags.kept.Checkpoint(), 0);

  for (int64_t i = 0; i < 10; ++i) bags.Add(0, KeyText(0), {{7, 1}});
  bags.Add(1, "large", {{-1, 1}});
  bags.Erase(1, KeyText(3));
  EXPECT_LT(bags.kept.Checkpoint(), 64);
  bags.DropBefore(1);
  EXPECT_EQ(bags.kept.Checkpoint(), 0);

  // Nor do patches pile up.
  for (int64_t i = 0; i < 3000; ++i) {
    bags.Add(1, "large", {{i, 1}});
    bags.kept.Checkpoint();
  }
  EXPECT_LT(bags.kept.SavedBytes(), whole);
}

TEST(KeyedState, ReadsASpilledPaneInPiecesThatAscend) {
  BagsByText bags(/*spills=*/true);
  bags.Restart(64);  // So that a shard's share of a piece is small.
  Groups twin;
  for (int64_t i = 0; i < 40000; ++i) {
    bags.Add(0, KeyText(i), twin[{0, KeyText(i)}] = {{i, 1}});
    if (i == 30000) bags.kept.Evict();
  }
  ASSERT_TRUE(bags.state->IsSpilled(0));
  Groups read;
  size_t pieces = 0;
  bags.state->ReadSpilled(0, bags.kept.Workers(), [&](std::span<const std::vector<Entry>> piece) {
    Groups some;
    for (const std::vector<Entry>& entries : piece) bags.Read(0, entries, some);
    ASSERT_TRUE(read.empty() || read.rbegin()->first < some.begin()->first);
    read.merge(some);
    ++pieces;
  });
  EXPECT_GT(pieces, 1);
  EXPECT_TRUE(read == twin);
}

TEST(RowSet, KeepsTheOrderOfItsRowsThroughRestarts) {
  Random random(1);
  StateRig kept;
  RowSet* rows = nullptr;
  const auto build = [&] { rows = &kept.State().Create<RowSet>(std::vector<Type>{TypeId::kBigInt}); };
  kept.Restart(1, build);
  std::vector<int64_t> twin;
  for (int step = 0; step < 2000; ++step) {
    const int64_t value = random.Below(50);
    const bool was_there = std::erase(twin, value) > 0;
    if (!was_there) twin.push_back(value);
    rows->Apply({1, {IntegerColumn(value, 1)}, IntegerColumn(was_there ? -1 : 1, 1)});
    if (random.Below(5) == 0) kept.Disturb();
    if (random.Below(40) == 0) kept.Restart(1, build);
    const Batch all = rows->Rows();
    const auto* values = all.columns[0].Values<int64_t>();
    ASSERT_EQ(std::vector(values, values + all.rows), twin) << "step " << step;
  }
}

}  // namespace
}  // namespace tailrace
