#include "engine/stored_relation.h"
#include "base/clock.h"
#include "state/record_sort.h"

#include <absl/container/flat_hash_map.h>
#include <algorithm>
#include <list>

namespace tailrace {

namespace {

// While it pauses, the store may have the cursor let go, which sorts the rows itself.
void SortUnlessOvertaken(WeightedRecords& rows, bool& needs_sort) {
  struct Overtaken : std::exception {};
  try {
    rows.Sort([&] {
      ThrowIfInterrupted();
      if (!needs_sort) throw Overtaken();
    });
  } catch (const Overtaken&) {
    return;
  }
  needs_sort = false;
}

}  // namespace

WeightedRecords::WeightedRecords(std::vector<Record*> stored) : records(std::move(stored)) {
  if (std::ranges::all_of(records, [](const Record* record) { return record->weight == 1; })) return;
  weights.reserve(records.size());
  for (const Record* record : records) weights.push_back(record->weight);
}

void WeightedRecords::Add(Record* record, int64_t weight) {
  if (weight != 1 || !weights.empty()) {
    weights.resize(records.size(), 1);
    weights.push_back(weight);
  }
  records.push_back(record);
}

void WeightedRecords::Sort(const std::function<void()>& now_and_then) {
  if (records.size() < 2) return;
  absl::flat_hash_map<const Record*, int64_t> others;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] != 1) others[records[i]] = weights[i];
  }
  SortByBytes(records, now_and_then);
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = others.contains(records[i]) ? others[records[i]] : 1;
}

Error StoredRelation::Conflict() const {
  Error error(sqlstate::kConflict, "could not serialize access due to concurrent update");
  error.detail = fmt::format("Another transaction has changed rows of \"{}\" that this one relies on.", name);
  return error.WithHint("Run the transaction again.");
}

void StoredRelation::AddIndex(const Index& index) {
  indexes_.push_back(index);
  UpdateIndexes();
}

void StoredRelation::DropIndex(const std::string& index_name) {
  std::erase_if(indexes_, [&](const Index& index) { return index.name == index_name; });
  UpdateIndexes();
}

std::vector<ColumnList> StoredRelation::Indexes() const {
  std::vector<ColumnList> all;
  for (const Index& index : indexes_) all.push_back(index.columns);
  return all;
}

void StoredRelation::Compact(RowStore& store) {
  if (store.Compact()) runtime_.rows_churned += kRowsWorthReturning;
}

RowCursor StoredRelation::ReadStore(const RowStore& store, const ReadRequest& request) const {
  if (store.HasEvicted() && !request.lookup && !request.ordered) return ReadByKeyGroup(store, request.columns);
  WeightedRecords rows(request.lookup ? store.Find(request.lookup->columns, request.lookup->keys) : store.Records());
  return ReadRecords(store, std::move(rows), request.columns, request.ordered);
}

RowCursor StoredRelation::ReadRecords(const RowStore& store, WeightedRecords rows, const ColumnList& wanted,
                                      bool ordered) const {
  struct Reading {
    WeightedRecords rows;
    std::shared_ptr<void> pin;
    bool needs_sort;
    size_t next = 0;
    std::list<Wave> copied;  // Once the store has made it let go.
    std::function<void()> let_go;
  };
  const auto unpack = [this, &store, wanted](Reading& reading) {
    const WeightedRecords& all = reading.rows;
    const size_t count = std::min(kWaveRows, all.records.size() - reading.next);
    const size_t begin = std::exchange(reading.next, reading.next + count);
    if (count == 0) return Wave();
    if (reading.next == all.records.size()) reading.pin.reset();
    return UnpackWave(store.Format(), std::span(all.records).subspan(begin, count),
                      all.weights.empty() ? std::span<const int64_t>() : std::span(all.weights).subspan(begin, count),
                      wanted);
  };

  runtime_.rows_churned += rows.records.size();
  const auto reading = std::make_shared<Reading>(Reading{std::move(rows), store.Pin(), ordered});
  reading->let_go = [unpack, &own = *reading] {
    if (std::exchange(own.needs_sort, false)) own.rows.Sort([] {});
    for (Wave wave; !(wave = unpack(own)).empty();) own.copied.push_back(std::exchange(wave, {}));
  };
  store.AddHolder(std::shared_ptr<std::function<void()>>(reading, &reading->let_go));
  return [reading, unpack] {
    if (reading->needs_sort) SortUnlessOvertaken(reading->rows, reading->needs_sort);
    if (reading->copied.empty()) return unpack(*reading);
    Wave wave = std::move(reading->copied.front());
    reading->copied.pop_front();
    return wave;
  };
}

// A key group can be evicted again once it has been read. A write must not show, so before one all the rest is listed.
RowCursor StoredRelation::ReadByKeyGroup(const RowStore& store, const ColumnList& wanted) const {
  struct Pass {
    size_t next_group = 0;
    std::deque<RowCursor> opened;
    std::function<void()> before_change;
  };
  const auto open = [this, &store, wanted](Pass& pass, size_t end) {
    pass.opened.push_back(
        ReadRecords(store, WeightedRecords(store.Records({0, pass.next_group, end})), wanted, /*ordered=*/false));
    pass.next_group = end;
  };
  const auto pass = std::make_shared<Pass>();
  pass->before_change = [open, &own = *pass] { open(own, kKeyGroups); };
  store.CallBeforeChange(std::shared_ptr<std::function<void()>>(pass, &pass->before_change));
  return [pass, open] {
    for (; !pass->opened.empty() || pass->next_group < kKeyGroups; pass->opened.pop_front()) {
      if (pass->opened.empty()) open(*pass, pass->next_group + 1);
      if (Wave wave = pass->opened.front()(); !wave.empty()) return wave;
    }
    return Wave();
  };
}

Wave StoredRelation::UnpackWave(const RowFormat& format, std::span<Record* const> records,
                                std::span<const int64_t> weights, const ColumnList& wanted) const {
  Wave wave((records.size() + kBatchRows - 1) / kBatchRows);
  runtime_.world.workers.For(wave.size(), records.size(), [&](size_t i) {
    Batch& batch = wave[i];
    batch.rows = std::min(kBatchRows, records.size() - i * kBatchRows);
    std::vector<Column> unpacked = format.Unpack(records.subspan(i * kBatchRows, batch.rows), wanted);
    batch.columns.resize(format.Types().size());
    for (size_t column = 0; column < wanted.size(); ++column)
      batch.columns[wanted[column]] = std::move(unpacked[column]);
    if (!weights.empty()) batch.weights = IntegerColumn(weights.subspan(i * kBatchRows, batch.rows));
  });
  return wave;
}

}  // namespace tailrace
