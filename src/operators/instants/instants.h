#pragma once

#include <memory>

#include "operators/junction.h"

// The operators for plans whose batches have instants, where the ordinary ones would not do.
namespace tailrace {

std::unique_ptr<Junction> MakeInstantUnion(const Wiring& wiring);
// Not for a final join.
std::unique_ptr<Junction> MakeInstantJoin(const Wiring& wiring);

// These run an operator that knows nothing of instants on one at a time.
std::unique_ptr<Consumer> MakeStepwise(const Wiring& wiring, std::unique_ptr<Consumer> (*make)(const Wiring&));
std::unique_ptr<Junction> MakeStepwise(const Wiring& wiring, std::unique_ptr<Junction> (*make)(const Wiring&));

}  // namespace tailrace
