#pragma once

#include <memory>
#include <vector>

#include "functions/aggregate.h"

namespace tailrace {

inline constexpr size_t kMaxDistinctCounts = 63;

// Several count(DISTINCT x) of one x that differ in their filters, over rows that are only inserted. It keeps each
// value once, with a bit for each count that has had it. A row's weight is the bits of the counts whose filter it
// passes. The results are in `counts`, and it has none of its own.
std::unique_ptr<Accumulator> MakeDistinctCounts(Type argument, std::vector<Slot<int64_t>> counts,
                                                PayloadLayout& layout);

}  // namespace tailrace
