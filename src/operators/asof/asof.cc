#include "operators/asof/asof.h"

#include <algorithm>
#include <iterator>

namespace tailrace {

AsOfJunction::AsOfJunction(const Wiring& wiring) : Junction(wiring), plan_(wiring.plan), node_(*plan_.As<AsOfNode>()) {}

RowFormat AsOfJunction::FormatOf(size_t side, bool descending) const {
  ColumnList key;
  for (const JoinKey& entry : node_.keys) key.push_back(entry.columns[side]);
  std::vector<SortKey> order = {{node_.times[side], descending}};
  if (side == kRightSide) {
    for (const SortKey& tie : node_.ties) order.push_back({tie.column, !tie.descending, !tie.nulls_first});
  }
  return {TypesOf(plan_.inputs[side]->columns), key, order};
}

RowList AsOfJunction::Unmatchable(size_t side, const Batch& batch) const {
  std::vector<const bool*> nulls = {batch.columns[node_.times[side]].Nulls()};
  for (const JoinKey& key : node_.keys) {
    if (!key.nulls_match) nulls.push_back(batch.columns[key.columns[side]].Nulls());
  }
  std::erase(nulls, nullptr);
  RowList rows;
  for (uint32_t row = 0; row < batch.rows && !nulls.empty(); ++row) {
    if (std::ranges::any_of(nulls, [row](const bool* is_null) { return is_null[row]; })) rows.push_back(row);
  }
  return rows;
}

void AsOfJunction::Store(RowIndex& index, const Wave& wave) {
  const size_t rows = CountRows(wave);
  std::vector<PackedRows> packed(wave.size());
  context_.Workers().For(wave.size(), rows, [&](size_t i) { packed[i] = index.Format().Pack(wave[i]); });
  ForEachKeyRange(context_.Workers(), rows, [&](const KeyRange& range) {
    for (size_t i = 0; i < wave.size(); ++i) index.Add(packed[i], wave[i], range);
    index.Reclaim(range);
  });
}

Batch AsOfJunction::Joined(Batch left, std::span<const Record* const> matches, const RowFormat& right) const {
  std::vector<const Record*> found;
  if (!node_.outer) {
    RowList unmatched;
    for (uint32_t row = 0; row < left.rows; ++row) {
      matches[row] == nullptr ? unmatched.push_back(row) : found.push_back(matches[row]);
    }
    left = left.Without(unmatched);
    matches = found;
  }
  std::ranges::move(right.Unpack(matches), std::back_inserter(left.columns));
  return left;
}

void AsOfJunction::PassOn(Progress left) {
  left.watermarks.resize(plan_.columns.size(), kDawn);
  next_.Advance(left);
}

const Record* LastUpTo(const RecordList& rows, std::string_view probe, bool strict) {
  RecordList::Iterator at = strict ? rows.LowerBound(probe) : rows.UpperBound(probe);
  return at == rows.begin() ? nullptr : *--at;
}

std::unique_ptr<Junction> MakeAsOf(const Wiring& wiring) {
  return wiring.plan.As<AsOfNode>()->final ? MakeFinalAsOf(wiring) : MakeChangingAsOf(wiring);
}

}  // namespace tailrace
