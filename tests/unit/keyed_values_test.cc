#include "state/keyed_values.h"

#include <gtest/gtest.h>

#include <deque>
#include <map>

#include <set>
#include "data/patched_value.h"
#include "state/row_queue.h"
#include "state_rig.h"

// Against a map, while it is saved a portion at a time, evicted and restored. The values are RowQueues.
namespace tailrace {
namespace {

const CellFormat& TextCells() {
  static const CellFormat format({TypeId::kText}, {0}, 1);
  return format;
}

struct QueueValue final : PatchedValue {
  void Save(ByteWriter& out) const override { rows.Save(out); }
  void Restore(ByteReader& in) override { rows.Restore(in); }
  size_t CountBytes() const override { return rows.CountBytes(); }
  void NoteChanges(size_t /*most_bytes*/) override { rows.NoteChanges(); }
  bool CanPatch() const override { return rows.CanPatch(); }
  void SavePatch(ByteWriter& out) const override { rows.SavePatch(out); }
  void ApplyPatch(ByteReader& in) override { rows.Restore(in); }

  RowQueue rows{TextCells()};
};

struct TwinQueue {
  int64_t Begin() const { return end - std::ssize(rows); }

  std::deque<std::pair<std::string, bool>> rows;  // With their flags.
  int64_t end = 0;
  int64_t timer = kNever;
  int64_t hold = kNever;
};

class QueuesByKey {
 public:
  explicit QueuesByKey(bool spills) : kept(spills) { Restart(2); }

  void Restart(size_t threads) {
    kept.Restart(threads,
                 [&] { values = &kept.State().Create<KeyedValues>([] { return std::make_unique<QueueValue>(); }); });
  }

  KeyedValues::Item& Get(int64_t key) {
    const PackedRows packed = format_.PackKeys({1, {IntegerColumn(key, 1)}});
    if (key % 2 == 0) values->Fetch(packed.rows, {0, 0, kKeyGroups});
    KeyedValues::Item* item = values->Find(packed.rows[0]);
    EXPECT_EQ(item != nullptr, twin.contains(key));
    twin.try_emplace(key);
    return item != nullptr ? *item : values->Insert(packed.rows[0]);
  }

  void Append(int64_t key, const std::string& text) {
    const Batch row{1, {Column::Of(TypeId::kText, text)}};
    Get(key).As<QueueValue>().rows.Append(TextCells().Pack(row).data());
    twin[key].rows.emplace_back(text, false);
    ++twin[key].end;
  }

  void Check(int64_t key) {
    RowQueue& rows = Get(key).As<QueueValue>().rows;
    ASSERT_EQ(rows.End(), twin[key].end);
    int64_t position = twin[key].Begin();
    for (const auto& [text, flag] : twin[key].rows) {
      Column read(TypeId::kText, 1);
      rows.Read(position, 0, ValueSlot::Of(read));
      ASSERT_EQ(read.Get<std::string_view>(0), text);
      ASSERT_EQ(rows.Flags(position++)[0] != 0, flag);
    }
  }

  StateRig kept;
  KeyedValues* values = nullptr;
  std::map<int64_t, TwinQueue> twin;

 private:
  RowFormat format_{{TypeId::kBigInt}, std::vector<size_t>{0}};
};

void ChangeAtRandom(QueuesByKey& queues, int64_t key, int64_t now, Random& random) {
  KeyedValues::Item& item = queues.Get(key);
  RowQueue& rows = item.As<QueueValue>().rows;
  TwinQueue& twin = queues.twin[key];
  const int64_t choice = random.Below(30);
  if (choice == 0) {
    queues.values->Erase(item);
    queues.twin.erase(key);
  } else if (choice < 4) {
    queues.values->WakeBy(item, twin.timer = std::min(twin.timer, now + random.Below(20)));
  } else if (choice < 7) {
    queues.values->Hold(item, twin.hold = random.Below(2) == 0 ? kNever : now);
  } else if (choice < 10) {
    twin.rows.erase(twin.rows.begin(), twin.rows.begin() + random.Below(std::ssize(twin.rows) + 1));
    rows.DropBefore(twin.Begin());
  } else if (choice < 15 && !twin.rows.empty()) {
    const int64_t row = random.Below(std::ssize(twin.rows));
    EXPECT_NE(rows.Raise(twin.Begin() + row, 0), std::exchange(twin.rows[row].second, true));
  } else {
    queues.Append(key, std::string(random.Below(random.Below(5) == 0 ? 1500 : 20), static_cast<char>(now)));
  }
}

TEST(KeyedValues, AgreesWithAMapThroughFlushesEvictionsAndRestarts) {
  for (uint64_t seed = 0; seed < 16 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(seed);
    QueuesByKey queues(/*spills=*/seed % 2 == 1);
    const int64_t keys = seed % 4 < 2 ? 3 : 200;
    for (int64_t now = 0; now < 200; ++now) {
      for (int64_t left = random.Below(8); left > 0; --left) ChangeAtRandom(queues, random.Below(keys), now, random);
      queues.kept.Disturb();
      if (random.Below(15) == 0) queues.Restart(1 + random.Below(3));

      std::multiset<int64_t> due;
      int64_t first_hold = kNever;
      for (auto& [key, twin] : queues.twin) {
        if (twin.timer < now && std::exchange(twin.timer, kNever) != kNever) due.insert(twin.end);
        first_hold = std::min(first_hold, twin.hold);
      }
      std::multiset<int64_t> taken;
      for (const auto* item : queues.values->TakeDue({0, 0, kKeyGroups}, now))
        taken.insert(item->As<QueueValue>().rows.End());
      ASSERT_EQ(taken, due);
      ASSERT_EQ(queues.values->FirstHold(), first_hold);
      ASSERT_EQ(queues.values->Size(), queues.twin.size());
      queues.Check(random.Below(keys));
    }
    for (int64_t key = 0; key < keys; ++key) {
      queues.Check(key);
      queues.values->Erase(queues.Get(key));
    }
    EXPECT_EQ(queues.kept.SavedBytes(), 0);
  }
}

TEST(KeyedValues, WritesOnlyWhatHasChanged) {
  QueuesByKey queues(/*spills=*/false);
  for (int64_t i = 0; i < 2000; ++i) queues.Append(i % 2 == 0 ? 0 : i, "some text");
  queues.kept.Checkpoint();
  EXPECT_EQ(queues.kept.Checkpoint(), 0);
  queues.Append(0, "a");
  queues.Append(1, "b");
  EXPECT_LT(queues.kept.Checkpoint(), 80);
}

}  // namespace
}  // namespace tailrace
