#include "engine/stored_relation.h"

#include <algorithm>

namespace tailrace {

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
  std::vector<Record*> records =
      request.lookup ? store.Find(request.lookup->columns, request.lookup->keys) : store.Records();
  if (request.ordered && records.size() > 1) SortByBytes(records);
  return ReadRecords(store, std::move(records), request.columns);
}

RowCursor StoredRelation::ReadRecords(const RowStore& store, std::vector<Record*> records,
                                      const ColumnList& wanted) const {
  runtime_.rows_churned += records.size();
  std::vector<int64_t> weights;  // As they are now.
  if (std::ranges::any_of(records, [](const Record* record) { return record->weight != 1; })) {
    weights.reserve(records.size());
    for (const Record* record : records) weights.push_back(record->weight);
  }
  return [this, &store, records = std::move(records), weights = std::move(weights), wanted, pin = store.Pin(),
          next = size_t{0}]() mutable {
    const size_t count = std::min(kWaveRows, records.size() - next);
    const size_t begin = std::exchange(next, next + count);
    if (next == records.size()) pin.reset();
    return UnpackWave(store.Format(), std::span(records).subspan(begin, count),
                      weights.empty() ? std::span<int64_t>() : std::span(weights).subspan(begin, count), wanted);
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
    pass.opened.push_back(ReadRecords(store, store.Records({0, pass.next_group, end}), wanted));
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
