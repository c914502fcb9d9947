#pragma once

#include <span>
#include <vector>

#include "plan/nodes.h"

namespace tailrace {

// What one join wants of the input of an index.
struct IndexNeed {
  ColumnList columns;
  ExprPtr filter;  // May be null.
};

// Which rows and columns of its input a join index keeps.
class IndexExtent {
 public:
  // The least that covers them all. With more than `most_filters` different filters it has all rows.
  IndexExtent(std::span<const IndexNeed* const> needs, size_t most_filters);

  // Ascending.
  const ColumnList& Columns() const { return columns_; }
  // It has the rows that pass any of these. Without one it has all.
  const std::vector<ExprPtr>& Filters() const { return filters_; }
  // Whether all its rows pass the filter of any need that it covers. If not, it has the columns for testing them.
  bool IsExact() const { return filters_.size() == 1; }

  bool Covers(const IndexNeed& need) const;
  // Covers it too, if that takes only one more filter among several.
  bool TryToAdmit(const IndexNeed& need);
  // For an extent that this one covers. Halving the filters counts, and less does not, so that dropping many joins one
  // by one takes few rebuilds.
  bool IsWorthNarrowingTo(const IndexExtent& other) const;

  ColumnList PlacesOf(const ColumnList& columns) const;
  // Those that are needed to choose the rows and to store them.
  ColumnList ColumnsToRead() const;
  RowList RowsOf(const Batch& batch) const;

 private:
  bool HasColumnsFor(const IndexNeed& need) const;

  ColumnList columns_;
  std::vector<ExprPtr> filters_;
};

// Ascending.
ColumnList ColumnsReadBy(const Expr& expr);

}  // namespace tailrace
