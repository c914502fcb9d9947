#pragma once

#include "operators/junction.h"

namespace tailrace {

std::unique_ptr<Junction> MakeRstream(const Wiring& wiring);

// For a derived stream. It ends when the clock stops, even if a table under it could still change.
// `last_spoken` is the instant of its last row.
inline Progress DerivedProgress(const Plan& derive, int64_t instant, int64_t last_spoken) {
  Progress progress{std::vector(derive.columns.size(), kDawn), instant == kNever, last_spoken};
  progress.watermarks[0] = instant;
  return progress;
}

}  // namespace tailrace
