#pragma once

#include <optional>
#include <vector>

#include "base/calendar.h"
#include "operators/loan.h"
#include "operators/operator.h"
#include "state/row_index.h"

namespace tailrace {

// Zero or one for each row of a batch. Bits take several times as long to set.
using RowMarks = std::vector<uint8_t>;

// The stored rows of one side of a join: by key, and within a key in the order of the column that the join's bounds
// are about. A row is kept until no row that could match it can come or go on the other side.
class JoinSide {
 public:
  struct Candidates {
    RecordList list;
    RecordList::Iterator first;
    size_t count = 0;
  };

  // With `counts_matches`, a record's note is the number of rows on the other side that it has matched. With a `loan`,
  // the side stores nothing and finds its rows there.
  JoinSide(const Plan& join, size_t side, bool counts_matches, OperatorContext& context, const Loan* loan = nullptr);

  RowIndex& Rows() const { return rows_; }
  bool IsEmpty() const { return Searched().Size() == 0; }
  // Null if it has none, or has given it back.
  const Loan* GetLoan() const { return loan_ != nullptr && loan_->rows != nullptr ? loan_ : nullptr; }
  // The index that has its rows.
  const RowIndex& Searched() const { return GetLoan() != nullptr ? *loan_->rows : *searched_; }
  // Until it is called with Rows(), the side seems to have only these. It has no loan.
  void SearchIn(const RowIndex& rows) { searched_ = &rows; }
  // Whether the rows that arrive are to be passed over. See Loan.
  bool IsMuted() const { return loan_ != nullptr && loan_->muted; }
  bool IsLost() const { return loan_ != nullptr && loan_->lost; }

  // The rows of this side's batch that have a NULL where the join needs a value.
  RowMarks Unmatchable(const Batch& batch) const;
  // Of the rows that have the key of a row of the other side, those that lie within its bounds.
  void Narrow(const RecordList& list, const Batch& other, size_t row, Candidates& found) const {
    // Field by field, since a copy would load in wide words what was just stored in narrow ones, and stall.
    found.list = list;
    found.first = list.begin();
    found.count = list.Size();
    // Searching a few rows costs more than trying them.
    if (order_ && found.count > 2) found = Search(list, other, row);
  }

  // A row whose expiry column is less than this is of no more use. kNever if none is of any.
  int64_t Horizon() const { return horizon_.value; }
  bool IsPast(const Batch& batch, size_t row) const {
    return horizon_.value == kNever || (expiry_ && batch.columns[*expiry_].Values<int64_t>()[row] < horizon_.value);
  }
  using RecordReader = std::function<void(std::span<Record* const>)>;
  // Moves the horizon, and frees the rows behind it. Those that never matched go to `unmatched`, if that is given.
  void Follow(const Progress& other, const RecordReader& unmatched);
  // Whether a row that arrives has to be stored.
  bool Keeps(bool is_past) const { return Stores() && (!is_past || !context_.FreesState()); }
  bool Stores() const { return loan_ == nullptr && horizon_.value != kNever; }
  // No row that is still of use has less than this in the column.
  int64_t LeastStored(size_t column) const;
  // What the other side's watermark has to pass, at least, before a row is freed. kNever if none can be.
  int64_t NextExpiry() const;

 private:
  Candidates Search(const RecordList& list, const Batch& other, size_t row) const;
  int64_t HorizonAt(const Progress& other) const;
  void FreeBefore(int64_t horizon, const RecordReader& unmatched);

  OperatorContext& context_;
  const JoinNode& join_;
  size_t side_;
  const PlanColumns& columns_;
  const PlanColumns& other_columns_;
  std::optional<size_t> expiry_;
  std::optional<size_t> order_;
  const Loan* loan_;
  RowIndex& rows_;
  const RowIndex* searched_ = &rows_;
  Cell& horizon_;
  size_t last_expired_ = 0;
};

}  // namespace tailrace
