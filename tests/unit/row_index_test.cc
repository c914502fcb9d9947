#include "state/row_index.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <set>

#include "base/calendar.h"
#include "base/random.h"
#include "data/interval.h"
#include "runtime/worker_pool.h"
#include "state/row_drain.h"
#include "state/spill/spiller.h"
#include "state/state_image.h"

namespace tailrace {
namespace {

// Values of one type that lie on the edges of its encoding. The last is NULL, and no two are identical.
template <typename T>
Column Pool(Type type, const std::vector<T>& values) {
  Column pool(type, values.size() + 1);
  for (size_t i = 0; i < values.size(); ++i) pool.Set<T>(i, values[i]);
  pool.SetNull(values.size());
  return pool;
}

std::vector<Column> Pools() {
  using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr Int128 kOne = 1;
  return {
      Pool<bool>(TypeId::kBoolean, {false, true}),
      Pool<int64_t>(TypeId::kBigInt, {0, 1, -1, -2, 255, 256, -256, -257, 1LL << 56, -(1LL << 56) - 1, kDawn, kNever}),
      Pool<Int128>(Type::Decimal(38, 0), {0, -1, 300, kNever, kDawn, kOne << 63, -(kOne << 63) - 1, kOne << 64,
                                          -(kOne << 64), -(kOne << 64) - 1, kOne << 125, -(kOne << 125)}),
      Pool<double>(TypeId::kDouble, {0.0, -0.0, 1.5, -1.5, 5e-324, kInfinity, -kInfinity, NAN, -NAN}),
      Pool<Int128>(TypeId::kInterval, {Interval{1, 0, 0}.Pack(), Interval{0, 30, 0}.Pack(), Interval{0, 0, -1}.Pack(),
                                       Interval{0, 0, 0}.Pack(), Interval{0, 1, -kDay}.Pack()}),
      Pool<std::string>(TypeId::kText,
                        {"", "\0"s, "\0\0"s, "\1", "\1\1", "\1\2", "\2", "a", "a\0"s, "a\0b"s, "ab", "\xFF", "\xFE\xFF",
                         std::string(252, 'x'), std::string(253, 'x'), std::string(254, '\0'), std::string(255, '\1')}),
  };
}

bool Identical(const Column& a, size_t a_row, const Column& b, size_t b_row) {
  if (a.IsNull(a_row) || b.IsNull(b_row)) return a.IsNull(a_row) && b.IsNull(b_row);
  if (!a.GetType().IsFloat()) return CompareValues(a, a_row, b, b_row) == 0;
  return std::bit_cast<uint64_t>(a.Get<double>(a_row)) == std::bit_cast<uint64_t>(b.Get<double>(b_row));
}

// A table of random shape. A row is modelled as the places of its values in their pools.
class RandomTable {
 public:
  using Row = std::vector<uint32_t>;

  explicit RandomTable(Random& random) : random_(random) {
    const std::vector<Column> pools = Pools();
    for (size_t i = 0, columns = 1 + random.Below(4); i < columns; ++i) {
      types.push_back(pools_.emplace_back(pools[random.Below(std::ssize(pools))]).GetType());
      if (random.Below(3) == 0) key.push_back(i);
      if (random.Below(2) == 0) order.insert(order.begin(), {i, random.Below(2) == 0, random.Below(2) == 0});
    }
  }

  Row NewRow() {
    Row row;
    for (const Column& pool : pools_) row.push_back(random_.Below(static_cast<int64_t>(pool.Size())));
    return row;
  }

  Batch ToBatch(const Row& row) const {
    Batch batch{.rows = 1};
    for (size_t i = 0; i < row.size(); ++i) batch.columns.push_back(pools_[i].Take({&row[i], 1}));
    return batch;
  }

  Row FromColumns(const std::vector<Column>& columns) const {
    Row row(columns.size());
    for (size_t i = 0; i < row.size(); ++i) {
      while (row[i] < pools_[i].Size() && !Identical(columns[i], 0, pools_[i], row[i])) ++row[i];
    }
    return row;
  }

  int Compare(const Row& a, const Row& b, std::span<const SortKey> keys) const {
    for (const auto& [column, descending, nulls_first] : keys) {
      const Column& pool = pools_[column];
      const int nulls = int{pool.IsNull(a[column])} - int{pool.IsNull(b[column])};
      if (nulls != 0) return nulls_first ? -nulls : nulls;
      if (pool.IsNull(a[column])) continue;
      const auto span = [&, i = column](const Row& row) { return Interval::Unpack(pool.Get<Int128>(row[i])).Span(); };
      const int sign = pool.GetType().id == TypeId::kInterval ? int{span(a) > span(b)} - int{span(a) < span(b)}
                                                              : CompareValues(pool, a[column], pool, b[column]);
      if (sign != 0) return descending ? -sign : sign;
    }
    return 0;
  }

  bool SameKey(const Row& a, const Row& b) const {
    return std::ranges::all_of(key, [&](size_t column) { return Compare(a, b, std::array{SortKey{column}}) == 0; });
  }

  std::vector<Type> types;
  std::vector<size_t> key;
  std::vector<SortKey> order;

 private:
  Random& random_;
  std::vector<Column> pools_;
};

// What it takes to save an index and to evict its rows.
struct Keeper {
  std::unique_ptr<RowIndex> Make(const RowFormat& format, RowIndex::Options options) {
    auto index = std::make_unique<RowIndex>(format, options);
    index->SpillTo(spiller);
    index->Load(image.SavedBy(0), workers);
    index->Track(image.SinkFor(0));
    return index;
  }
  std::unique_ptr<RowIndex> Restored(RowIndex& index, RowIndex::Options options) {
    while (index.CountUnsaved() > 0) index.Flush(7, workers);
    return Make(index.Format(), options);
  }

  WorkerPool workers{2};
  Spiller spiller{{.evicts_all = true}, workers};
  StateImage image;
};

TEST(RowIndexTest, AgreesWithAMapForRowsOfAnyShape) {
  using Row = RandomTable::Row;
  Keeper keeper;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    keeper.image = {};
    SCOPED_TRACE(seed);
    Random random(seed);
    RandomTable table(random);
    const RowFormat format(table.types, table.key, table.order);
    auto index = keeper.Make(format, {});
    std::map<Row, int64_t> model;
    for (int step = 0; step < 80; ++step) {
      const bool deletes = !model.empty() && random.Below(3) == 0;
      const Row row = deletes ? std::next(model.begin(), random.Below(std::ssize(model)))->first : table.NewRow();
      Batch batch = table.ToBatch(row);
      batch.weights = IntegerColumn(deletes ? -model[row] : random.Below(4) - 1, 1);
      if ((model[row] += batch.Weight(0)) == 0) model.erase(row);
      index->Add(format.Pack(batch), batch);
      if (step % 7 == 0) index->Reclaim();
      if (step % 11 == 0) index->Flush(random.Below(8), keeper.workers);
      if (step % 30 == 29) index = keeper.Restored(*index, {});
      if (seed % 8 == 0 && random.Below(4) == 0) keeper.spiller.Relieve();
      ASSERT_EQ(index->Size(), model.size());

      std::map<Row, int64_t> found;
      const Record* previous = nullptr;
      Row previous_row;
      for (const Record* record : index->Find(format.PackKeys(batch).rows[0])) {
        const Row stored = table.FromColumns(format.Unpack({&record, 1}));
        found[stored] += record->weight;
        if (previous != nullptr) {
          const int sign = table.Compare(previous_row, stored, table.order);
          ASSERT_LE(sign, 0);
          ASSERT_EQ(sign == 0,
                    format.Prefix(*previous, table.order.size()) == format.Prefix(*record, table.order.size()));
        }
        previous = record;
        previous_row = stored;
      }
      std::map<Row, int64_t> expected = model;
      std::erase_if(expected, [&](const auto& entry) { return !table.SameKey(entry.first, row); });
      ASSERT_EQ(found, expected);
    }
  }
}

TEST(RowFormatTest, UnpacksSomeColumnsAndRowsOfNulls) {
  const RowFormat format({TypeId::kText, TypeId::kDouble, TypeId::kBigInt}, std::array<size_t, 1>{1},
                         std::array{SortKey{2, true}});
  const Batch batch{1, {Column::Of(TypeId::kText, "a"), Column::Of(TypeId::kDouble, -0.0), IntegerColumn(-300, 1)}};
  const PackedRows packed = format.Pack(batch);
  const Record* record = packed.rows[0].record;
  const std::vector<Column> columns =
      format.Unpack(std::array<const Record*, 2>{nullptr, record}, std::array<size_t, 2>{1, 0});
  EXPECT_TRUE(columns[0].IsNull(0) && columns[1].IsNull(0));
  EXPECT_TRUE(Identical(columns[0], 1, batch.columns[1], 0));
  EXPECT_EQ(columns[1].Get<std::string_view>(1), "a");
  EXPECT_EQ(format.Integer(*record, 2), -300);
  EXPECT_EQ(format.Slice(*record, 1), packed.rows[0].Key());
  EXPECT_EQ(format.PackPrefixes(batch, 1).rows[0].record->Bytes(), format.Prefix(*record, 1));
}

// Rows of a key and a time, in order of time.
class TimedIndexTest : public testing::Test {
 protected:
  static constexpr RowIndex::Options kOptions{.notes = true, .timer = 1};

  PackedRows Pack(int64_t key, int64_t time) const {
    return format_.Pack({1, {IntegerColumn(key, 1), IntegerColumn(time, 1)}});
  }
  Record* Add(int64_t key, int64_t time, int64_t weight) {
    const PackedRows packed = Pack(key, time);
    return RowIndex::Edit(*index_, packed.rows[0]).Add(*packed.rows[0].record, weight);
  }
  std::vector<int64_t> Times(const RecordList& rows) const {
    std::vector<int64_t> times;
    for (const Record* record : rows) times.push_back(format_.Integer(*record, 1));
    return times;
  }

  const RowFormat format_{{TypeId::kBigInt, TypeId::kTimestamp}, std::array<size_t, 1>{0}, std::array{SortKey{1}}};
  Keeper keeper_;
  std::unique_ptr<RowIndex> index_ = keeper_.Make(format_, kOptions);
};

TEST_F(TimedIndexTest, ALongListGrowsAndShrinksInAnyOrder) {
  Random random(1);
  std::set<int64_t> model;
  const PackedRows key = Pack(7, 0);
  for (int64_t round = 0; round < 120; ++round) {
    const int64_t start = random.Below(4000);
    for (int64_t i = 0, count = round % 40 < 25 ? random.Below(400) : 1; i < count; ++i) {
      const int64_t time = std::array{random.Below(4000), start + i, start - i, 4000 + round * 400 + i}[round % 4];
      if (model.insert(time).second) Add(7, time, 1);
    }
    RowIndex::Edit edit(*index_, key.rows[0]);
    const RecordList& rows = edit.Rows();
    const int64_t from = *std::next(model.begin(), random.Below(std::ssize(model))) - random.Below(2);
    const int64_t to = from + random.Below(round % 40 < 25 ? 40 : 20'000);
    const auto begin = rows.LowerBound(Pack(7, from).rows[0].record->Bytes());
    const auto end = rows.UpperBound(Pack(7, to).rows[0].record->Bytes());
    const auto count = static_cast<size_t>(std::distance(model.lower_bound(from), model.upper_bound(to)));
    ASSERT_EQ(rows.Distance(begin, end), count);
    ASSERT_TRUE(rows.Next(begin, count) == end);
    ASSERT_TRUE(rows.Next(begin, model.size()) == rows.end());
    edit.Erase(begin, end);
    model.erase(model.lower_bound(from), model.upper_bound(to));

    ASSERT_EQ(rows.Size(), model.size());
    ASSERT_EQ(Times(rows), std::vector(model.begin(), model.end()));
    auto at = rows.end();
    for (auto time = model.rbegin(); time != model.rend(); ++time) ASSERT_EQ(format_.Integer(**--at, 1), *time);
    ASSERT_TRUE(at == rows.begin());
    if (model.empty()) edit.Add(*Pack(7, *model.insert(0).first).rows[0].record, 1);
  }
  for (const int64_t time : model) Add(7, time, -1);
  EXPECT_EQ(index_->Size(), 0);
  EXPECT_TRUE(index_->Find(key.rows[0]).Empty());
}

TEST_F(TimedIndexTest, TimersFindEveryRowThatIsDue) {
  Random random(2);
  std::set<std::pair<int64_t, int64_t>> model;  // Time and key.
  for (int64_t now = 0; now < 300; ++now) {
    for (int i = 0; i < 100; ++i) {
      // A few keys change so often that their stale timers have to be cleared away.
      const std::pair row(now + random.Below(40), random.Below(i < 70 ? 2 : 500));
      const bool is_new = model.insert(row).second;
      Record* record = Add(row.second, row.first, is_new ? 1 : -1);
      record->Note() = row.first + row.second;
      if (!is_new) model.erase(row);
    }
    index_->Reclaim();
    if (now % 70 == 69) index_ = keeper_.Restored(*index_, kOptions);
    if (now > 150 && now % 9 == 0) keeper_.spiller.Relieve();
    ASSERT_LE(index_->FirstTimer(), model.begin()->first);
    if (random.Below(10) != 0) continue;

    for (const KeyRange range : {KeyRange{0, 0, 50}, KeyRange{1, 50, kKeyGroups}}) {
      index_->ForEachDue(range, now, [&](RowIndex::Edit& edit) {
        const Record* first = edit.Rows().Front();
        const std::pair row(format_.Integer(*first, 1), format_.Integer(*first, 0));
        EXPECT_TRUE(range.Holds(format_.Keyed(*first)));
        EXPECT_LT(row.first, now);
        EXPECT_EQ(edit.Rows().Front()->Note(), row.first + row.second);
        EXPECT_EQ(model.erase(row), 1);
        edit.Add(*first, -1);
      });
    }
    ASSERT_GE(model.begin()->first, now);
    ASSERT_GE(index_->FirstTimer(), now);
    ASSERT_EQ(index_->Size(), model.size());
  }
}

TEST_F(TimedIndexTest, ExtractsWholeKeys) {
  for (int64_t key = 0; key < 1000; ++key) {
    for (int64_t time = key; time <= key + key % 3; ++time) Add(key, time, 1);
  }
  std::set<int64_t> keys;
  for (const int64_t limit : {int64_t{0}, int64_t{200}, int64_t{400}, kNever}) {
    if (limit > 200) keeper_.spiller.Relieve();
    for (const RecordList& rows : index_->Extract({0, 0, kKeyGroups}, limit)) {
      const int64_t key = format_.Integer(*rows.Front(), 0);
      EXPECT_TRUE(key < limit && keys.insert(key).second);
      EXPECT_EQ(rows.Size(), 1 + key % 3);
      EXPECT_TRUE(index_->Find(Pack(key, 0).rows[0]).Empty());
      index_->Free(rows);
    }
    EXPECT_EQ(keys.size(), std::min<int64_t>(limit, 1000));
    EXPECT_EQ(index_->Size(), index_->SortedRecords().size());
    EXPECT_EQ(keeper_.Restored(*index_, kOptions)->Size(), index_->Size());
  }
  EXPECT_EQ(index_->FirstTimer(), kNever);
}

TEST_F(TimedIndexTest, TheFirstTimeFollowsDeletions) {
  for (int64_t time = 0; time < 300; ++time) Add(time % 7, time, 1);
  for (int64_t time = 0; time < 300; ++time) {
    if (time > 100 && time % 5 == 0) keeper_.spiller.Relieve();
    ASSERT_EQ(index_->FirstTime(), time);
    Add(time % 7, time, -1);
  }
  EXPECT_EQ(index_->FirstTime(), kNever);
}

TEST_F(TimedIndexTest, SavesOnlyWhatHasChanged) {
  struct Counter final : DeltaSink {
    void Write(Delta delta) override { changes += delta.count; }
    size_t changes = 0;
  } counter;
  for (int64_t key = 0; key < 1000; ++key) Add(key, 0, 1);
  index_->Untrack();
  index_->Track(counter);
  EXPECT_EQ(index_->CountUnsaved(), 0);
  for (int64_t time = 1; time <= 1000; ++time) {
    Add(1, 0, 1);
    Add(2, time, 1);
    Add(2, time, -1);
    index_->Reclaim();
  }
  Add(3, 0, -1);
  index_->Touch(index_->Find(Pack(4, 0).rows[0]).Front());
  EXPECT_LT(index_->CountUnsaved(), 10);
  index_->Flush(SIZE_MAX, keeper_.workers);
  EXPECT_EQ(counter.changes, 3);
  index_->Untrack();
}

// The keys are so large that a key group gives only a few at a time.
TEST(RowDrainTest, GivesKeysInOrderWhereverTheyAre) {
  const RowFormat format({TypeId::kBigInt, TypeId::kTimestamp, TypeId::kText}, std::array<size_t, 2>{0, 1});
  const RowIndex::Options options{.timer = 1};
  for (const bool by_time : {false, true}) {
    Keeper keeper;
    const std::unique_ptr<RowIndex> index = keeper.Make(format, options);
    Random random(3);
    std::set<std::pair<int64_t, int64_t>> model;  // In the order that is wanted.
    for (int i = 0; i < 2000; ++i) {
      const int64_t key = random.Below(500);
      const int64_t time = random.Below(4);
      const bool is_new = model.emplace(by_time ? time : key, by_time ? key : time).second;
      if (!is_new) model.erase({by_time ? time : key, by_time ? key : time});
      const Column text = Column::Of(TypeId::kText, std::string(20'000, 'x'));
      const Batch row{1, {IntegerColumn(key, 1), IntegerColumn(time, 1), text}, IntegerColumn(is_new ? 1 : -1, 1)};
      index->Add(format.Pack(row), row);
      if (i % 600 == 599) keeper.spiller.Relieve();
    }
    for (const int64_t limit : by_time ? std::vector<int64_t>{2, kNever} : std::vector{kNever}) {
      RowDrain drain(*index, limit, by_time, keeper.workers);
      size_t portions = 0;
      for (std::span<RowDrain::Key> keys; !(keys = drain.Next()).empty(); ++portions) {
        for (const RowDrain::Key& key : keys) {
          const auto value = [&](bool time) { return format.Integer(*key.rows.Front(), time ? 1 : 0); };
          ASSERT_FALSE(model.empty());
          ASSERT_EQ(std::pair(value(by_time), value(!by_time)), model.extract(model.begin()).value());
        }
      }
      drain.Finish();
      EXPECT_GT(portions, 1);
      EXPECT_TRUE(limit == kNever ? model.empty() : model.begin()->first == limit);
      EXPECT_EQ(index->Size(), model.size());
      EXPECT_EQ(keeper.Restored(*index, options)->Size(), model.size());
    }
  }
}

TEST_F(TimedIndexTest, SortsAllRecordsAndRefusesTooManyCopies) {
  for (int64_t i = 0; i < 500; ++i) Add(i * 37 % 10 - 5, (int64_t{1} << 60) + i * 101 % 500, 1);
  std::vector<std::pair<int64_t, int64_t>> rows;
  for (const Record* record : index_->SortedRecords())
    rows.emplace_back(format_.Integer(*record, 0), format_.Integer(*record, 1));
  EXPECT_EQ(rows.size(), 500);
  EXPECT_TRUE(std::ranges::is_sorted(rows));

  Add(99, 0, Record::kMaxWeight);
  EXPECT_THROW(Add(99, 0, 1), Error);
  EXPECT_EQ(Add(99, 0, -1)->weight, Record::kMaxWeight - 1);
}

}  // namespace
}  // namespace tailrace
