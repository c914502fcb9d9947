#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/sharing/fragment.h"
#include "engine/sharing/index_extent.h"
#include "engine/stored_relation.h"

namespace tailrace {

// The rows of a sub-plan by a key, for any number of joins to read. It passes on its input.
// State: the columns that any borrower reads, of the rows that any wants. With no borrower it keeps nothing.
//
// A pair must be made once, by the later of its two rows. So between storing a wave and giving it to a join, nothing
// may reach that join's other side. Rows flow only from older readers to younger ones, hence the youngest is served
// first.
class JoinIndex final : public Fragment {
 public:
  JoinIndex(ShapePtr shape, const IndexedSide& side, Runtime& runtime);

  // The table or materialized view that it reads, if it can be filled from the stored rows at any time. Otherwise null.
  static StoredRelation* StoreBehind(const IndexedSide& side);

  bool CanBeJoined() const override;
  bool CanServe(const IndexNeed& need) const;
  // The loan has to be given back before the index goes.
  std::unique_ptr<Loan> Lend(const IndexNeed& need);
  // Drops what only former borrowers needed. For between statements.
  void Narrow();

  // For tailrace.operators.
  std::string Describe() const;
  const Container& Rows() const { return *stored_; }

  void CreateState(StateStore& state) override;
  void Consume(Wave wave) override;

 private:
  struct Borrower {
    Loan* loan;
    IndexNeed need;
  };
  // What its head says of the saved rows. Joins may have come or gone before it is restored.
  struct SavedExtent {
    static auto Members(auto& self) { return std::tie(self.columns, self.filters); }
    bool operator==(const SavedExtent&) const = default;

    ColumnList columns;
    std::vector<std::string> filters;  // As text, ascending.
  };
  // The head is `has_had_rows_` and an optional SavedExtent. The entries are those of the RowIndex.
  struct StoredRows final : Container {
    explicit StoredRows(JoinIndex& of) : owner(of) {}

    size_t CountEntries() const override { return index ? index->Size() : 0; }
    size_t CountBytes() const override { return index ? index->CountBytes() : 0; }
    void SaveHead(ByteWriter& out) const override;
    void RestoreHead(ByteReader& in) override;
    void Load(const SavedParts& saved, Parallel& workers) override;
    void Track(DeltaSink& deltas) override;
    size_t CountUnsaved() const override { return index ? index->CountUnsaved() : 0; }
    void Flush(size_t most, Parallel& workers) override { index->Flush(most, workers); }
    void SpillTo(Spiller& cold) override { spiller = &cold; }
    // What the former index has saved is void.
    void Forget() const;

    JoinIndex& owner;
    DeltaSink* sink = nullptr;
    Spiller* spiller = nullptr;
    std::unique_ptr<RowIndex> index;  // Null without an extent.
    std::optional<SavedExtent> saved_extent;
    bool is_converted = false;  // Its rows are not those that it was loaded from.
  };

  std::optional<SavedExtent> ExtentToSave() const;
  bool Covers(const SavedExtent& saved, const IndexNeed& need) const;
  void LoadAnotherExtent(const std::optional<SavedExtent>& extent, const SavedParts& saved);
  std::unique_ptr<RowIndex> MakeIndex(const ColumnList& columns) const;

  void GiveBack(Loan& loan);
  void Discard(std::unique_ptr<RowIndex> rows);
  IndexExtent NeededExtent() const;
  void Rebuild(IndexExtent extent);
  void FillFromStore();
  void MoveFrom(RowIndex& former, const ColumnList& its_columns, bool is_exact);
  void MakeEmptyIndex();
  void Update(const Borrower& borrower) const;
  void Store(const Wave& wave, bool filters = true);
  Batch Matchable(const Batch& batch, bool filters) const;

  PlanPtr input_;
  IndexKey key_;
  StoredRelation* store_;
  Runtime& runtime_;
  std::vector<Borrower> borrowers_;
  size_t lost_borrowers_ = 0;  // Since it was last narrowed.
  bool has_had_rows_ = false;
  std::optional<IndexExtent> extent_;
  StoredRows* stored_ = nullptr;
};

}  // namespace tailrace
