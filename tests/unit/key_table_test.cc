#include "state/key_table.h"

#include <gtest/gtest.h>

#include <map>

#include "base/random.h"

namespace tailrace {
namespace {

class KeyTableTest : public testing::Test {
 protected:
  Entry Key(const std::string& text, int64_t number) {
    batch_ = {1, {Column::Of(TypeId::kText, text), Column::Of(TypeId::kBigInt, number)}};
    layout_.key.Encode(batch_, words_, keys_);
    return keys_[0];
  }

  Entry Insert(const std::string& text, int64_t number) {
    Entry entry = Key(text, number);
    table_.FindOrInsert({&entry, 1}, &entry);
    return entry;
  }

  EntryLayout layout_{KeyLayout({TypeId::kText, TypeId::kBigInt})};
  Slot<int64_t> count_ = layout_.payload.Add<int64_t>();
  KeyTable table_{layout_};
  Batch batch_;
  std::vector<int64_t> words_;
  std::vector<Entry> keys_;
};

TEST_F(KeyTableTest, AgreesWithAMapUnderInsertsAndErases) {
  Random random(1);
  std::map<std::pair<std::string, int64_t>, int64_t> model;
  for (int i = 0; i < 30'000; ++i) {
    // The lengths lie on both sides of the limit for inline text, and zero bytes must not pass for padding.
    const std::pair key(std::string(random.Below(32), random.Below(2) == 0 ? 'x' : '\0'), random.Below(20));
    Entry found = table_.Find(Key(key.first, key.second));
    ASSERT_EQ(found != nullptr ? count_.Get(found) : 0, model.contains(key) ? model[key] : 0);
    if (random.Below(10) < (i / 5000 % 2 == 0 ? 8 : 1)) {
      count_.Add(Insert(key.first, key.second), 1);
      ++model[key];
    } else if (found != nullptr) {
      table_.Erase(found);
      table_.Shrink();
      model.erase(key);
    }
    ASSERT_EQ(table_.Size(), model.size());
  }
}

TEST_F(KeyTableTest, ErasingGivesMemoryBackAndKeepsTheOrder) {
  std::vector<Entry> entries;
  for (int64_t i = 0; i < 10'000; ++i) entries.push_back(Insert("key", i));
  const size_t full = table_.Bytes();
  for (size_t i = 0; i < entries.size(); ++i) {
    if (i % 100 != 0) table_.Erase(entries[i]);
  }
  table_.Shrink();
  EXPECT_LT(table_.Bytes(), full / 20);

  entries.clear();
  table_.ListEntries(entries);
  const Column numbers = layout_.key.Decode(entries)[1];
  ASSERT_EQ(numbers.Size(), 100U);
  for (int64_t i = 0; i < 100; ++i) EXPECT_EQ(numbers.Get<int64_t>(i), i * 100);
}

// The bits for NULL lie in the hash, in the word after it, or in a later one. A NULL leaves its own word zero.
TEST(KeyLayoutTest, TellsNullFromZeroInEachColumn) {
  for (const size_t width : {1, 2, 8, 9, 64, 65, 72, 73, 140}) {
    // Row i has a NULL in column i, and the last has none.
    Batch batch{width + 1};
    for (size_t i = 0; i < width; ++i) batch.columns.emplace_back(IntegerColumn(0, batch.rows)).SetNull(i);
    const EntryLayout layout{KeyLayout(std::vector<Type>(width, TypeId::kBigInt))};
    std::vector<int64_t> words;
    std::vector<Entry> entries;
    layout.key.Encode(batch, words, entries);
    KeyTable table(layout);
    table.FindOrInsert(entries, entries.data());
    ASSERT_EQ(table.Size(), batch.rows) << width;

    const std::vector<Column> decoded = layout.key.Decode(entries);
    for (size_t row = 0; row < batch.rows; ++row) {
      for (size_t i = 0; i < width; ++i) ASSERT_EQ(decoded[i].IsNull(row), row == i) << width;
      ByteWriter out;
      layout.key.Save(entries[row], out);
      ByteReader in(out.Bytes());
      std::vector<int64_t> restored(layout.key.Words());
      layout.key.Restore(restored.data(), in);
      ASSERT_EQ(table.Find(restored.data()), entries[row]) << width;
    }
  }
}

}  // namespace
}  // namespace tailrace
