#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "operators/junction.h"

// The operators for plans whose batches have instants, where the ordinary ones would not do.
namespace tailrace {

std::unique_ptr<Junction> MakeInstantUnion(const Wiring& wiring);
// Not for a final join.
std::unique_ptr<Junction> MakeInstantJoin(const Wiring& wiring);

// These run an operator that knows nothing of instants on one at a time.
std::unique_ptr<Consumer> MakeStepwise(const Wiring& wiring, std::unique_ptr<Consumer> (*make)(const Wiring&));
std::unique_ptr<Junction> MakeStepwise(const Wiring& wiring, std::unique_ptr<Junction> (*make)(const Wiring&));

// The rows of all parts, of which there is at least one. Those of one instant keep their order.
inline Batch InOrderOfInstants(std::span<const Batch> parts) {
  const Batch all = Batch::Concat(parts);
  const auto* instants = all.instants.Values<int64_t>();
  if (std::is_sorted(instants, instants + all.rows)) return all;
  return all.Take(SortedRows({all.rows, {all.instants}}, LeadingColumns(1)));
}

}  // namespace tailrace
