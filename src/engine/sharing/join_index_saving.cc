#include <algorithm>
#include <utility>

#include "base/serial.h"
#include "engine/sharing/join_index.h"

namespace tailrace {
namespace {

// Columns go by their numbers, since queries name them as they like.
std::string FilterText(const Expr& filter, size_t width) {
  std::vector<std::string> names;
  for (size_t column = 0; column < width; ++column) names.push_back(fmt::format("c{}", column));
  return ExprText(filter, names);
}

}  // namespace

void JoinIndex::StoredRows::SaveHead(ByteWriter& out) const {
  Serialize(out, owner.has_had_rows_, owner.ExtentToSave());
}

void JoinIndex::StoredRows::RestoreHead(ByteReader& in) { Deserialize(in, owner.has_had_rows_, saved_extent); }

void JoinIndex::StoredRows::Load(const SavedParts& saved, Parallel& workers) {
  is_converted = saved_extent != owner.ExtentToSave();
  if (is_converted) return owner.LoadAnotherExtent(saved_extent, saved);
  if (index) index->Load(saved, workers);
}

void JoinIndex::StoredRows::Track(DeltaSink& deltas) {
  sink = &deltas;
  if (index) index->Track(deltas);
  if (std::exchange(is_converted, false)) index ? index->SaveAll() : Forget();
}

void JoinIndex::StoredRows::Forget() const {
  for (uint32_t group = 0; sink != nullptr && group < kKeyGroups; ++group)
    sink->Write({.part = {0, group}, .replaces = true});
}

std::optional<JoinIndex::SavedExtent> JoinIndex::ExtentToSave() const {
  if (!extent_) return std::nullopt;
  SavedExtent saved{extent_->Columns()};
  for (const ExprPtr& filter : extent_->Filters()) saved.filters.push_back(FilterText(*filter, input_->columns.size()));
  std::ranges::sort(saved.filters);
  return saved;
}

// As IndexExtent::Covers.
bool JoinIndex::Covers(const SavedExtent& saved, const IndexNeed& need) const {
  const auto has = [&](size_t column) { return std::ranges::binary_search(saved.columns, column); };
  if (!std::ranges::all_of(need.columns, has)) return false;
  if (!need.filter) return saved.filters.empty();
  if (saved.filters.size() != 1 && !std::ranges::all_of(ColumnsReadBy(*need.filter), has)) return false;
  return saved.filters.empty() ||
         std::ranges::binary_search(saved.filters, FilterText(*need.filter, input_->columns.size()));
}

// A join that the saved rows do not cover had given its loan back, and will look for no more rows.
void JoinIndex::LoadAnotherExtent(const std::optional<SavedExtent>& extent, const SavedParts& saved) {
  const auto is_covered = [&](const Borrower& borrower) { return extent && Covers(*extent, borrower.need); };
  if (!std::ranges::all_of(borrowers_, is_covered)) {
    if (store_ != nullptr) return FillFromStore();
    if (!has_had_rows_) return;
  }
  for (const Borrower& borrower : std::vector(borrowers_)) {
    if (is_covered(borrower)) continue;
    borrower.loan->lost = true;
    GiveBack(*borrower.loan);
  }
  if (borrowers_.empty()) return;
  extent_ = NeededExtent();
  MakeEmptyIndex();
  const std::unique_ptr<RowIndex> former = MakeIndex(extent->columns);
  former->Load(saved, runtime_.world.workers);
  MoveFrom(*former, extent->columns, /*is_exact=*/extent->filters.size() == 1);
}

}  // namespace tailrace
