#pragma once

#include "data/batch.h"

namespace tailrace {

struct SortKey {
  size_t column = 0;
  bool descending = false;
  bool nulls_first = false;
};

// The columns from 0 up to `count`, ascending.
std::vector<SortKey> LeadingColumns(size_t count);

// The rows in order. Rows that tie stay as they were.
RowList SortedRows(const Batch& batch, std::span<const SortKey> keys);

struct Grouped {
  RowList rows;
  std::vector<uint8_t> ties_with_previous;  // For each of those.
};
Grouped SortAndGroup(const Batch& batch, std::span<const SortKey> keys);

inline Batch Sorted(const Batch& batch, std::span<const SortKey> keys) {
  return batch.rows <= 1 ? batch : batch.Take(SortedRows(batch, keys));
}

}  // namespace tailrace
