#include "engine/join_index.h"

#include <algorithm>

#include "base/cancel.h"
#include "base/text.h"

namespace tailrace {
namespace {

bool SameFilter(const ExprPtr& a, const ExprPtr& b) { return a && b ? SameExpr(*a, *b) : a == b; }

void SortDistinct(ColumnList& columns) {
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
}

ColumnList ColumnsReadBy(const Expr& filter) {
  ColumnList columns;
  AnyNode(filter, [&](const Expr& part) {
    if (part.IsColumn()) columns.push_back(part.column);
    return false;
  });
  SortDistinct(columns);
  return columns;
}

size_t PlaceAmong(const ColumnList& ascending, size_t column) {
  return std::ranges::lower_bound(ascending, column) - ascending.begin();
}

}  // namespace

struct JoinIndex::StoredRows final : Container {
  size_t CountEntries() const override { return index ? index->Size() : 0; }
  void Save(ByteWriter& out) const override {
    if (index) index->Save(out);
  }
  void Restore(ByteReader& in) override {
    if (index) index->Restore(in);
  }

  std::optional<RowIndex> index;
};

bool JoinIndex::Extent::operator==(const Extent& other) const {
  return columns == other.columns && SameFilter(filter, other.filter);
}

JoinIndex::JoinIndex(ShapePtr shape, const IndexedSide& side, Runtime& runtime)
    : Fragment(std::move(shape)), input_(side.input), key_(side.key), store_(StoreBehind(side)), runtime_(runtime) {}

StoredRelation* JoinIndex::StoreBehind(const IndexedSide& side) {
  return side.input.get() != side.base ? dynamic_cast<StoredRelation*>(SourceOf(*side.input)) : nullptr;
}

bool JoinIndex::CanBeJoined() const {
  const bool is_cut_short = dataflow_->Finished() && !LastProgress().ended;
  return !is_cut_short && !dataflow_->IsSetAside() && IsAsGoodAsNew();
}

bool JoinIndex::Covers(const IndexedSide& side) const {
  if (!extent_ || (extent_->filter && !SameFilter(extent_->filter, side.filter))) return false;
  ColumnList needed = side.filter && !extent_->filter ? ColumnsReadBy(*side.filter) : ColumnList();
  needed.insert(needed.end(), side.columns.begin(), side.columns.end());
  return std::ranges::all_of(needed,
                             [&](size_t column) { return std::ranges::binary_search(extent_->columns, column); });
}

JoinIndex::Extent JoinIndex::ExtentFor(std::span<const Borrower> borrowers) {
  const auto filters_alike = [&](const Borrower& other) { return SameFilter(other.filter, borrowers[0].filter); };
  Extent extent{.filter = std::ranges::all_of(borrowers, filters_alike) ? borrowers[0].filter : nullptr};
  const auto add = [&](const ColumnList& some) {
    extent.columns.insert(extent.columns.end(), some.begin(), some.end());
  };
  for (const Borrower& borrower : borrowers) {
    add(borrower.columns);
    if (borrower.filter && !extent.filter) add(ColumnsReadBy(*borrower.filter));
  }
  SortDistinct(extent.columns);
  return extent;
}

std::unique_ptr<Loan> JoinIndex::Lend(const IndexedSide& side) {
  auto loan = std::make_unique<Loan>();
  loan->give_back = [this, lent = loan.get()] { GiveBack(*lent); };
  const bool is_covered = Covers(side);
  borrowers_.push_back({loan.get(), side.columns, side.filter});
  try {
    if (!is_covered) ChangeExtent();
  } catch (...) {
    loan->give_back();
    throw;
  }
  Update(borrowers_.back());
  return loan;
}

void JoinIndex::GiveBack(Loan& loan) {
  if (std::erase_if(borrowers_, [&](const Borrower& borrower) { return borrower.loan == &loan; }) == 0) return;
  loan.rows = nullptr;
  has_lost_borrower_ = true;
  if (!borrowers_.empty()) return;
  extent_.reset();
  if (!*rows_) return;
  const InterruptShield shield(/*up=*/true);  // It may be called by a destructor.
  RowIndex& rows = **rows_;
  ForEachKeyRange(runtime_.world.workers, rows.Size(), [&](const KeyRange& range) { rows.Drop(range, kNever); });
  rows_->reset();
}

void JoinIndex::Refit() {
  if (!std::exchange(has_lost_borrower_, false) || borrowers_.empty() || !CanChangeExtent()) return;
  if (ExtentFor(borrowers_) != extent_) ChangeExtent();
}

// The old rows go first, so that there are never two copies. The other borrowers must then not be left with a part.
void JoinIndex::ChangeExtent() {
  const InterruptShield shield(!readers_.empty());
  extent_ = ExtentFor(borrowers_);
  MakeEmptyIndex();
  if (store_ == nullptr) return;
  ColumnList read = extent_->filter ? ColumnsReadBy(*extent_->filter) : ColumnList();
  read.insert(read.end(), extent_->columns.begin(), extent_->columns.end());
  SortDistinct(read);
  try {
    const RowCursor cursor = store_->Read({read, std::nullopt, /*snapshot=*/false, /*ordered=*/false});
    for (Wave wave; !(wave = cursor()).empty(); ThrowIfInterrupted()) Store(wave);
  } catch (const Error& error) {
    dataflow_->SetAside(error);
    throw;
  }
}

void JoinIndex::CreateState(StateStore& state) {
  auto& stored = state.Create<StoredRows>();
  stored_ = &stored;
  rows_ = &stored.index;
  if (extent_) MakeEmptyIndex();
}

void JoinIndex::MakeEmptyIndex() {
  std::vector<Type> types;
  for (const size_t column : extent_->columns) types.push_back(input_->columns[column].type);
  std::vector<SortKey> order;
  if (key_.order) order.push_back({PlaceAmong(extent_->columns, *key_.order)});
  rows_->emplace(RowFormat(std::move(types), PlacesOf(key_.columns), order), RowIndex::Options());
  for (const Borrower& borrower : borrowers_) Update(borrower);
}

void JoinIndex::Update(const Borrower& borrower) const {
  Loan& loan = *borrower.loan;
  loan.rows = &**rows_;
  loan.places = PlacesOf(borrower.columns);
  loan.filter = nullptr;
  if (!borrower.filter || extent_->filter) return;
  const ColumnList tested = ColumnsReadBy(*borrower.filter);
  loan.tested = PlacesOf(tested);
  loan.filter = Rewrite(borrower.filter, [&](const ExprPtr& part) {
    return part->IsColumn() ? MakeColumnRef(PlaceAmong(tested, part->column), part->type) : nullptr;
  });
}

ColumnList JoinIndex::PlacesOf(const ColumnList& columns) const {
  ColumnList places;
  for (const size_t column : columns) places.push_back(PlaceAmong(extent_->columns, column));
  return places;
}

void JoinIndex::Consume(Wave wave) {
  has_had_rows_ = true;
  if (extent_) Store(wave);
  for (size_t i = readers_.size(); i-- > 0;) readers_[i]->Deliver(*this, wave);
}

void JoinIndex::Store(const Wave& wave) {
  RowIndex& index = **rows_;
  Parallel& workers = runtime_.world.workers;
  Wave kept(wave.size());
  std::vector<PackedRows> packed(wave.size());
  workers.For(wave.size(), CountRows(wave), [&](size_t i) {
    kept[i] = Matchable(wave[i]);
    if (kept[i].rows > 0) packed[i] = index.Format().Pack(kept[i]);
  });
  ForEachKeyRange(workers, CountRows(kept), [&](const KeyRange& range) {
    for (size_t i = 0; i < kept.size(); ++i) index.Add(packed[i], kept[i], range);
    index.Reclaim(range);
  });
}

// A row on which the filter fails is reported by each borrower's own copy of it.
Batch JoinIndex::Matchable(const Batch& batch) const {
  const auto has_nulls = [&](size_t column) { return batch.columns[column].Nulls() != nullptr; };
  Batch rows = batch.Project(extent_->columns);
  if (!extent_->filter && std::ranges::none_of(key_.required, has_nulls)) return rows;
  const Selection all = AllRows(batch.rows);
  RowList kept = extent_->filter ? RowsPassing(*extent_->filter, batch) : RowList(all.begin(), all.end());
  for (const size_t column : key_.required) {
    if (has_nulls(column)) std::erase_if(kept, [&](uint32_t row) { return batch.columns[column].IsNull(row); });
  }
  return kept.size() == batch.rows ? rows : rows.Take(kept);
}

std::string JoinIndex::Describe() const {
  const std::vector<std::string> names = NamesOf(input_->columns);
  const auto list = [&](const ColumnList& columns) {
    std::vector<std::string> parts;
    for (const size_t column : columns) parts.push_back(names[column]);
    return Join(parts, ", ");
  };
  return fmt::format("Index ({}){}{}{}", extent_ ? list(extent_->columns) : "", key_.columns.empty() ? "" : " by ",
                     list(key_.columns),
                     extent_ && extent_->filter ? " where " + ExprText(*extent_->filter, names) : "");
}

}  // namespace tailrace
