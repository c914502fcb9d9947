#pragma once

#include "base/time_zone.h"
#include "functions/prepared.h"

namespace tailrace {

// For a Prepared<NamedZone> parameter: looking a name up takes a lock.
struct NamedZone {
  explicit NamedZone(std::string_view name) : zone(TimeZone::Named(name)) {}
  TimeZone zone;
};

}  // namespace tailrace
