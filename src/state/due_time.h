#pragma once

#include <algorithm>

#include "base/calendar.h"

namespace tailrace {

// A BIGINT event time can equal kNever, which as a watermark would be the end of the input, and as a pane or a timer
// would mean that there is none. One less does as well for these, since only the end gets past either.
constexpr int64_t BeforeTheEnd(int64_t time) { return std::min(time, kNever - 1); }

}  // namespace tailrace
