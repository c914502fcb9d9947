#pragma once

#include <vector>

#include "data/sort.h"

namespace tailrace {

using ColumnList = std::vector<size_t>;

// Rows by partition, and in order within each.
struct Ordering {
  ColumnList partition;
  std::vector<SortKey> order;  // Rows that agree in these are peers.
  std::vector<SortKey> ties;   // If the result depends on the order among peers: what makes it total.
};

}  // namespace tailrace
