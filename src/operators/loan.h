#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "operators/junction.h"
#include "state/row_index.h"

namespace tailrace {

// An index that a join reads instead of storing one of its sides. It may have more rows and columns than that side. Its
// owner stores each wave before the join gets it, and keeps these fields current between waves.
struct Loan {
  const RowIndex* rows = nullptr;  // Null once it has been given back.
  ColumnList places;               // For each column of the side, the index's.
  ExprPtr filter;                  // Which of its rows are the side's. Null if all are.
  ColumnList tested;               // The columns that the filter reads, in the order in which it numbers them.
  bool muted = false;  // The rows that arrive were in the index when the join began, so they have had their effect.
  bool lost = false;   // The index was restored from a state that does not have these rows.
  std::function<void()> give_back;  // For when no more rows will look for partners.
};

// By the input of a join that they stand for.
using Loans = std::unordered_map<const Plan*, Loan*>;

// Either loan may be null.
std::unique_ptr<Junction> MakeBorrowingJoin(const Wiring& wiring, const Loan* left, const Loan* right);

// The rows for which a filter is true, and does not fail.
RowList RowsPassing(const Expr& filter, const Batch& batch);

// How a join looks for the rows of one side.
struct IndexKey {
  bool operator==(const IndexKey&) const = default;

  ColumnList columns;
  std::optional<size_t> order;
  ColumnList required;  // A row with a NULL in one of these matches nothing.
};

// Nothing if the side needs an index of its own: to count matches, to free rows in time, or for instants.
std::optional<IndexKey> BorrowableKey(const Plan& join, size_t side);

}  // namespace tailrace
