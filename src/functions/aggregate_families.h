#pragma once

#include "functions/aggregate.h"

// The accumulators, a file for each family.
namespace tailrace {

std::unique_ptr<Accumulator> MakeCount(PayloadLayout& layout);
std::unique_ptr<Accumulator> MakeSum(Type argument, bool average, PayloadLayout& layout);
std::unique_ptr<Accumulator> MakeVariance(Type argument, bool sample, bool root, PayloadLayout& layout);
std::unique_ptr<Accumulator> MakeExtreme(Type argument, bool greatest, GroupChanges changes, PayloadLayout& layout);
std::unique_ptr<Accumulator> MakeCollect(PayloadLayout& layout);
std::unique_ptr<Accumulator> MakeDistinct(Type argument, std::unique_ptr<Accumulator> inner, PayloadLayout& layout);

}  // namespace tailrace
