#pragma once

#include "base/time_zone.h"
#include "data/interval.h"

namespace tailrace {

// time + by, on the wall clock of the zone. Throws if that is out of range.
int64_t AddInterval(int64_t time, const Interval& by, const TimeZone& zone);

}  // namespace tailrace
