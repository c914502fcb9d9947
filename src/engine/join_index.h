#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/fragment.h"
#include "engine/stored_relation.h"

namespace tailrace {

// The rows of a sub-plan by a key, for any number of joins to read. It passes on its input.
// State: what its borrowers need. That is the columns that any of them reads, of the rows that pass their filter if all
// have the same, and otherwise of all rows. With no borrower it keeps nothing.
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
  bool CanServe(const IndexedSide& side) const { return CanChangeExtent() || Covers(side); }
  // The loan has to be given back before the index goes.
  std::unique_ptr<Loan> Lend(const IndexedSide& side);
  // Keeps just what the borrowers need, if it is able to change that. For between statements.
  void Refit();

  // For tailrace.operators.
  std::string Describe() const;
  const Container& Rows() const { return *stored_; }

  void CreateState(StateStore& state) override;
  void Consume(Wave wave) override;

 private:
  struct Extent {
    bool operator==(const Extent& other) const;

    ColumnList columns;  // Ascending.
    ExprPtr filter;
  };
  struct Borrower {
    Loan* loan;
    ColumnList columns;
    ExprPtr filter;
  };
  struct StoredRows;

  static Extent ExtentFor(std::span<const Borrower> borrowers);
  bool CanChangeExtent() const { return store_ != nullptr || !has_had_rows_; }
  void GiveBack(Loan& loan);
  bool Covers(const IndexedSide& side) const;
  void ChangeExtent();
  void MakeEmptyIndex();
  void Update(const Borrower& borrower) const;
  ColumnList PlacesOf(const ColumnList& columns) const;
  void Store(const Wave& wave);
  Batch Matchable(const Batch& batch) const;

  PlanPtr input_;
  IndexKey key_;
  StoredRelation* store_;
  Runtime& runtime_;
  std::vector<Borrower> borrowers_;
  bool has_lost_borrower_ = false;  // Since its extent was chosen.
  bool has_had_rows_ = false;
  std::optional<Extent> extent_;
  Container* stored_ = nullptr;
  std::optional<RowIndex>* rows_ = nullptr;  // In that container. It has a value if the extent has.
};

}  // namespace tailrace
