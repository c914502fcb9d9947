#include "data/batch_codec.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

namespace tailrace {
namespace {

Column RandomColumn(Type type, size_t rows, std::mt19937_64& random) {
  Column column(type, rows);
  const uint64_t nulls = random() % 3;  // None, some or all.
  const uint64_t shift = random() % 64;
  for (size_t row = 0; row < rows; ++row) {
    if (random() % 2 < nulls) {
      column.SetNull(row);
      continue;
    }
    WithStorage(type, [&]<typename T>(std::type_identity<T>) {
      if constexpr (std::is_same_v<T, std::string_view>) {
        column.Set(row, std::string(random() % 300 >> shift % 8, static_cast<char>(random())));
      } else {
        column.Set(row, static_cast<T>(static_cast<int64_t>(random()) >> shift));
      }
    });
  }
  return column;
}

Batch BatchOfEveryKind(size_t rows, std::mt19937_64& random) {
  Batch batch{.rows = rows, .weights = IntegerColumn(-2, rows), .instants = IntegerColumn(7, rows)};
  for (const Type type : {Type(TypeId::kBoolean), Type(TypeId::kTimestamp), Type::Decimal(20, 3), Type(TypeId::kDouble),
                          Type(TypeId::kText), Type::ArrayOf(Type::Decimal(5, 2))}) {
    batch.columns.push_back(RandomColumn(type, random() % 5 == 0 ? 1 : rows, random));
  }
  batch.columns.emplace_back();
  batch.provenance = {std::make_shared<const std::string>("a.csv line"), 40, IntegerColumn(2, rows)};
  return batch;
}

TEST(BatchCodec, GivesBackEveryKindOfColumn) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    const Batch batch = BatchOfEveryKind(random() % 40, random);
    ByteWriter out;
    PutWave(out, std::array{Batch(), batch});
    ByteReader in(out.Bytes());
    const Batch read = GetWave(in).at(1);
    ASSERT_TRUE(in.AtEnd());
    std::ranges::fill(out.Bytes(), '?');

    ASSERT_EQ(read.rows, batch.rows);
    ASSERT_EQ(read.columns.size(), batch.columns.size());
    EXPECT_FALSE(read.columns.back().Exists());
    for (size_t row = 0; row < batch.rows; ++row) {
      for (size_t i = 0; i + 1 < batch.columns.size(); ++i) {
        ASSERT_EQ(read.columns[i].GetType(), batch.columns[i].GetType());
        ASSERT_TRUE(IdenticalValues(read.columns[i], row, batch.columns[i], row)) << "seed " << seed;
      }
      ASSERT_EQ(read.Weight(row), -2);
      ASSERT_EQ(read.instants.Get<int64_t>(row), 7);
      ASSERT_EQ(read.provenance.Describe(row), "a.csv line 42");
    }
  }
}

TEST(BatchCodec, KeepsItsFormat) {
  Batch batch = TextBatch(1, std::vector<std::vector<std::string>>{{"ab"}, {"under a NULL"}, {"c"}});
  batch.columns[0].SetNull(1);
  batch.weights = IntegerColumn(std::array<int64_t, 3>{1, -1, 1});
  ByteWriter out;
  PutBatch(out, batch);
  std::string hex;
  for (const char byte : out.Bytes()) hex += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  EXPECT_EQ(hex,
            "0301"
            "04080000000102"
            "0100000000000000010100616263"
            "040400000000"
            "ffffffffffffffff01020002"
            "00000000");
}

TEST(BatchCodec, RefusesOrSurvivesDamage) {
  std::mt19937_64 random(1);
  ByteWriter out;
  PutBatch(out, BatchOfEveryKind(9, random));
  for (size_t at = 0; at < out.Bytes().size(); ++at) {
    ByteReader cut(std::string_view(out.Bytes()).substr(0, at));
    EXPECT_THROW(GetBatch(cut), Error);

    std::string changed = out.Bytes();
    changed[at] = static_cast<char>(random());
    try {
      ByteReader in(changed);
      GetBatch(in).Detach();
    } catch (const Error& error) {
      EXPECT_EQ(error.state, sqlstate::kCorrupt);
    }
  }
}

}  // namespace
}  // namespace tailrace
