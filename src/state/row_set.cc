#include "state/row_set.h"

#include "base/calendar.h"
#include "state/due_time.h"

namespace tailrace {
namespace {

EntryLayout RowAndWeight(std::vector<Type> types) {
  EntryLayout layout(KeyLayout(std::move(types), /*exact=*/true));
  layout.payload.Add<int64_t>();
  return layout;
}

}  // namespace

RowSet::RowSet(std::vector<Type> types, std::optional<size_t> pane_column)
    : state_(RowAndWeight(std::move(types)), 1, KeyedState::Keeping::kInOrder),
      weight_{state_.Layout().key.Words()},
      pane_column_(pane_column) {}

void RowSet::Apply(const Batch& changes) {
  std::vector<int64_t> words;
  std::vector<Entry> entries;
  state_.Layout().key.Encode(changes, words, entries);
  const auto pane_of = [&](size_t row) {
    return pane_column_ ? BeforeTheEnd(changes.columns[*pane_column_].Get<int64_t>(row)) : 0;
  };
  for (size_t begin = 0, end = 1; begin < changes.rows; begin = end++) {
    const int64_t pane = pane_of(begin);
    while (end < changes.rows && pane_of(end) == pane) ++end;
    PaneTable& table = state_.Table(0, pane);
    table.FindOrInsert(std::span(entries).subspan(begin, end - begin), &entries[begin]);
    for (size_t row = begin; row < end; ++row) weight_.Add(entries[row], changes.Weight(row));
    for (size_t row = begin; row < end; ++row) {
      if (weight_.Get(entries[row]) == 0 && !KeyTable::IsErased(entries[row])) table.Erase(entries[row]);
    }
    state_.Tidy(0, pane);
  }
}

Batch RowSet::RowsBefore(int64_t limit) {
  std::vector<Entry> entries;
  for (auto& [pane, table] : state_.PanesOf(0)) {
    if (pane >= limit) break;
    table.ListEntries(entries);
  }
  Batch batch{entries.size(), state_.Layout().key.Decode(entries), Column(TypeId::kBigInt, entries.size())};
  for (size_t row = 0; row < entries.size(); ++row) batch.weights.Set(row, weight_.Get(entries[row]));
  return batch;
}

Batch RowSet::Rows() { return RowsBefore(kNever); }

Batch RowSet::TakeBefore(int64_t limit) {
  if (state_.FirstPane() >= limit) return {};
  limit = state_.NextPortion(limit).limit;
  Batch batch = RowsBefore(limit);
  state_.DropBefore(0, limit);
  return batch;
}

Batch Consolidate(std::span<const Batch> changes, std::vector<Type> types) {
  RowSet net(std::move(types));
  for (const Batch& batch : changes) net.Apply(batch);
  return net.Rows();
}

Batch ExpandWeights(const Batch& batch) {
  if (!batch.weights.Exists()) return batch;
  RowList rows;
  for (size_t row = 0; row < batch.rows; ++row) {
    TR_CHECK(batch.Weight(row) > 0);
    rows.insert(rows.end(), batch.Weight(row), static_cast<uint32_t>(row));
  }
  Batch expanded = rows.size() == batch.rows ? batch : batch.Take(rows);
  expanded.weights = {};
  return expanded;
}

}  // namespace tailrace
