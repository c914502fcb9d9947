#include "engine/sharing/index_extent.h"

#include <algorithm>

#include "operators/loan.h"

namespace tailrace {
namespace {

void AddColumns(ColumnList& ascending, const ColumnList& more) {
  for (const size_t column : more) {
    const auto place = std::ranges::lower_bound(ascending, column);
    if (place == ascending.end() || *place != column) ascending.insert(place, column);
  }
}

}  // namespace

ColumnList ColumnsReadBy(const Expr& expr) {
  ColumnList columns;
  AnyNode(expr, [&](const Expr& part) {
    if (part.IsColumn()) AddColumns(columns, {part.column});
    return false;
  });
  return columns;
}

IndexExtent::IndexExtent(std::span<const IndexNeed* const> needs, size_t most_filters) {
  for (const IndexNeed* need : needs) {
    AddColumns(columns_, need->columns);
    if (need->filter) filters_.push_back(need->filter);
  }
  const bool all_filter = filters_.size() == needs.size();
  std::ranges::sort(filters_, {}, &Expr::hash);
  const auto same = [](const ExprPtr& a, const ExprPtr& b) { return SameExpr(*a, *b); };
  filters_.erase(std::unique(filters_.begin(), filters_.end(), same), filters_.end());
  if (all_filter && IsExact()) return;
  for (const ExprPtr& filter : filters_) AddColumns(columns_, ColumnsReadBy(*filter));
  if (!all_filter || filters_.size() > most_filters) filters_.clear();
}

bool IndexExtent::Covers(const IndexNeed& need) const {
  const auto is_its_filter = [&](const ExprPtr& filter) { return need.filter && SameExpr(*filter, *need.filter); };
  return (filters_.empty() || std::ranges::any_of(filters_, is_its_filter)) && HasColumnsFor(need);
}

bool IndexExtent::TryToAdmit(const IndexNeed& need) {
  if (filters_.size() < 2 || !need.filter || !HasColumnsFor(need)) return false;
  filters_.push_back(need.filter);
  return true;
}

bool IndexExtent::HasColumnsFor(const IndexNeed& need) const {
  ColumnList needed = need.filter && !IsExact() ? ColumnsReadBy(*need.filter) : ColumnList();
  AddColumns(needed, need.columns);
  return std::ranges::includes(columns_, needed);
}

bool IndexExtent::IsWorthNarrowingTo(const IndexExtent& other) const {
  if (other.columns_.size() < columns_.size()) return true;
  return !other.filters_.empty() && (filters_.empty() || 2 * other.filters_.size() <= filters_.size());
}

ColumnList IndexExtent::PlacesOf(const ColumnList& columns) const {
  ColumnList places;
  for (const size_t column : columns) places.push_back(std::ranges::lower_bound(columns_, column) - columns_.begin());
  return places;
}

ColumnList IndexExtent::ColumnsToRead() const {
  ColumnList read = columns_;
  if (IsExact()) AddColumns(read, ColumnsReadBy(*filters_[0]));
  return read;
}

RowList IndexExtent::RowsOf(const Batch& batch) const {
  if (IsExact()) return RowsPassing(*filters_[0], batch);
  std::vector<bool> passes(batch.rows, filters_.empty());
  for (const ExprPtr& filter : filters_) {
    for (const uint32_t row : RowsPassing(*filter, batch)) passes[row] = true;
  }
  RowList rows;
  for (uint32_t row = 0; row < batch.rows; ++row) {
    if (passes[row]) rows.push_back(row);
  }
  return rows;
}

}  // namespace tailrace
