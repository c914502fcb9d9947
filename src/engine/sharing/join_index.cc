#include "engine/sharing/join_index.h"

#include <algorithm>

#include "base/cancel.h"
#include "base/text.h"
#include "runtime/memory.h"

namespace tailrace {

JoinIndex::JoinIndex(ShapePtr shape, const IndexedSide& side, Runtime& runtime)
    : Fragment(std::move(shape)), input_(side.input), key_(side.key), store_(StoreBehind(side)), runtime_(runtime) {}

StoredRelation* JoinIndex::StoreBehind(const IndexedSide& side) {
  return side.input.get() != side.base ? dynamic_cast<StoredRelation*>(SourceOf(*side.input)) : nullptr;
}

bool JoinIndex::CanBeJoined() const {
  const bool is_cut_short = dataflow_->Finished() && !LastProgress().ended;
  return !is_cut_short && !dataflow_->IsSetAside() && IsAsGoodAsNew();
}

bool JoinIndex::CanServe(const IndexNeed& need) const {
  return store_ != nullptr || !has_had_rows_ || (extent_ && extent_->Covers(need));
}

std::unique_ptr<Loan> JoinIndex::Lend(const IndexNeed& need) {
  auto loan = std::make_unique<Loan>();
  loan->give_back = [this, lent = loan.get()] { GiveBack(*lent); };
  borrowers_.push_back({loan.get(), need});
  try {
    const bool fits = extent_ && (extent_->Covers(need) || (store_ == nullptr && extent_->TryToAdmit(need)));
    if (!fits) Rebuild(NeededExtent());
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
  ++lost_borrowers_;
  if (!borrowers_.empty() || !extent_) return;
  extent_.reset();
  Discard(std::move(stored_->index));
  stored_->Forget();
}

void JoinIndex::Discard(std::unique_ptr<RowIndex> rows) {
  if (!rows) return;
  const InterruptShield shield(/*up=*/true);  // It may be called by a destructor.
  ForEachKeyRange(runtime_.world.workers, rows->Size(), [&](const KeyRange& range) { rows->Drop(range, kNever); });
}

// Finding out takes a pass over the borrowers, so where those are many, several have to go first.
void JoinIndex::Narrow() {
  constexpr size_t kBorrowersPerLoss = 16;
  if (!dataflow_->Started() || (store_ != nullptr && store_->IsGone())) return;
  if (!extent_ || lost_borrowers_ * kBorrowersPerLoss < borrowers_.size()) return;
  lost_borrowers_ = 0;
  if (IndexExtent needed = NeededExtent(); extent_->IsWorthNarrowingTo(needed)) Rebuild(std::move(needed));
}

// Each further filter on a store costs a pass over it, while keeping all its rows costs at most as much as it does.
IndexExtent JoinIndex::NeededExtent() const {
  constexpr size_t kMostFiltersOnStore = 4;
  std::vector<const IndexNeed*> needs;
  for (const Borrower& borrower : borrowers_) needs.push_back(&borrower.need);
  return {needs, store_ != nullptr ? kMostFiltersOnStore : SIZE_MAX};
}

void JoinIndex::Rebuild(IndexExtent extent) {
  const InterruptShield shield(!readers_.empty());  // They must not be left with a part of the rows.
  const std::optional<IndexExtent> former = std::exchange(extent_, std::move(extent));
  std::unique_ptr<RowIndex> former_rows = std::move(stored_->index);
  if (former_rows) former_rows->Untrack();
  MakeEmptyIndex();
  try {
    if (store_ != nullptr && dataflow_->Started()) {  // Or else it is going to be loaded like any other.
      // First, so that there are never two copies. Rows of another size could not use their pages.
      const bool is_large = former_rows && former_rows->Size() >= kRowsWorthReturning;
      Discard(std::move(former_rows));
      if (is_large) ReturnFreeMemory(runtime_.world.workers);
      FillFromStore();
    } else if (former) {
      MoveFrom(*former_rows, former->Columns(), former->IsExact());
    }
  } catch (const Error& error) {
    dataflow_->SetAside(error);
    throw;
  }
}

void JoinIndex::FillFromStore() {
  const RowCursor cursor =
      store_->Read({extent_->ColumnsToRead(), std::nullopt, /*snapshot=*/false, /*ordered=*/false});
  for (Wave wave; !(wave = cursor()).empty(); ThrowIfInterrupted()) {
    Store(wave);
    stored_->index->Relieve();
  }
}

// If that has rows, it covers the new extent.
void JoinIndex::MoveFrom(RowIndex& former, const ColumnList& its_columns, bool is_exact) {
  for (size_t group = 0; group < kKeyGroups && former.Size() > 0; ++group) {
    const KeyRange range{0, group, group + 1};
    std::vector<const Record*> records;
    const auto list = [&](const RecordList& rows) {
      for (const Record* record : rows) records.push_back(record);
    };
    former.ForEachKey(list, range);
    for (size_t at = 0; at < records.size(); at += kBatchRows) {
      Batch rows =
          UnpackBatch(former.Format(), std::span(records).subspan(at, std::min(kBatchRows, records.size() - at)));
      std::vector<Column> kept = std::exchange(rows.columns, std::vector<Column>(input_->columns.size()));
      for (size_t i = 0; i < kept.size(); ++i) rows.columns[its_columns[i]] = std::move(kept[i]);
      Store({rows}, /*filters=*/!is_exact);
    }
    former.Drop(range, kNever);
    former.Relieve();
  }
}

void JoinIndex::CreateState(StateStore& state) {
  stored_ = &state.Create<StoredRows>(*this);
  if (extent_) MakeEmptyIndex();
}

std::unique_ptr<RowIndex> JoinIndex::MakeIndex(const ColumnList& columns) const {
  const auto place_of = [&](size_t column) -> size_t { return std::ranges::find(columns, column) - columns.begin(); };
  std::vector<Type> types;
  for (const size_t column : columns) types.push_back(input_->columns[column].type);
  ColumnList key;
  for (const size_t column : key_.columns) key.push_back(place_of(column));
  std::vector<SortKey> order;
  if (key_.order) order.push_back({place_of(*key_.order)});
  auto index = std::make_unique<RowIndex>(RowFormat(std::move(types), key, order), RowIndex::Options());
  if (stored_->spiller != nullptr) index->SpillTo(*stored_->spiller);
  return index;
}

void JoinIndex::MakeEmptyIndex() {
  stored_->index = MakeIndex(extent_->Columns());
  stored_->Forget();
  if (stored_->sink != nullptr) stored_->index->Track(*stored_->sink);
  for (const Borrower& borrower : borrowers_) Update(borrower);
}

void JoinIndex::Update(const Borrower& borrower) const {
  Loan& loan = *borrower.loan;
  const ExprPtr& filter = borrower.need.filter;
  loan.rows = stored_->index.get();
  loan.places = extent_->PlacesOf(borrower.need.columns);
  loan.filter = nullptr;
  if (!filter || extent_->IsExact()) return;
  const ColumnList tested = ColumnsReadBy(*filter);
  loan.tested = extent_->PlacesOf(tested);
  loan.filter = Rewrite(filter, [&](const ExprPtr& part) {
    return part->IsColumn() ? MakeColumnRef(std::ranges::find(tested, part->column) - tested.begin(), part->type)
                            : nullptr;
  });
}

void JoinIndex::Consume(Wave wave) {
  has_had_rows_ = true;
  if (extent_) Store(wave);
  for (size_t i = readers_.size(); i-- > 0;) readers_[i]->Deliver(*this, wave);
}

void JoinIndex::Store(const Wave& wave, bool filters) {
  RowIndex& index = *stored_->index;
  Parallel& workers = runtime_.world.workers;
  Wave kept(wave.size());
  std::vector<PackedRows> packed(wave.size());
  workers.For(wave.size(), CountRows(wave), [&](size_t i) {
    kept[i] = Matchable(wave[i], filters && !extent_->Filters().empty());
    if (kept[i].rows > 0) packed[i] = index.Format().Pack(kept[i]);
  });
  ForEachKeyRange(workers, CountRows(kept), [&](const KeyRange& range) {
    for (size_t i = 0; i < kept.size(); ++i) index.Add(packed[i], kept[i], range);
    index.Reclaim(range);
  });
}

// A row on which a filter fails is reported by the borrower's own copy of that.
Batch JoinIndex::Matchable(const Batch& batch, bool filters) const {
  const auto has_nulls = [&](size_t column) { return batch.columns[column].Nulls() != nullptr; };
  Batch rows = batch.Project(extent_->Columns());
  if (!filters && std::ranges::none_of(key_.required, has_nulls)) return rows;
  const Selection all = AllRows(batch.rows);
  RowList kept = filters ? extent_->RowsOf(batch) : RowList(all.begin(), all.end());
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
  std::string text = fmt::format("Index ({})", extent_ ? list(extent_->Columns()) : "");
  if (!key_.columns.empty()) text += " by " + list(key_.columns);
  if (!extent_ || extent_->Filters().empty()) return text;
  if (extent_->IsExact()) return text + " where " + ExprText(*extent_->Filters()[0], names);
  return fmt::format("{} where any of {} filters holds", text, extent_->Filters().size());
}

}  // namespace tailrace
