#pragma once

#include "data/batch.h"

namespace tailrace {

inline std::span<const int64_t> InstantsOf(const Batch& batch) {
  return {batch.instants.Values<int64_t>(), batch.rows};
}

// One batch in order of instant, from several that are. Within an instant, the parts keep their order.
Batch MergeByInstant(Wave parts);
// Likewise for rows in any order.
Batch SortedByInstant(const Batch& batch);

}  // namespace tailrace
