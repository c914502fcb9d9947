#pragma once

#include <optional>
#include <string_view>

#include "base/calendar.h"
#include "data/time_text.h"

namespace tailrace {

// A number that gives an earlier time is likely to be in a larger unit.
inline constexpr int64_t kFirstUsualTime = Midnight({1971, 1, 1});

// A way to write a time as a number.
struct Epoch {
  // Null if there is none of that name.
  static const Epoch* Named(std::string_view name);
  // The one in which the number is a time near the present. Units differ a thousandfold, so there is at most one.
  static const Epoch* Likely(std::string_view text);

  // Nothing for what is no number, or is outside the years 1 to 9999.
  std::optional<WrittenTime> Read(std::string_view text) const;
  // From 1980 to 2200.
  bool IsNearPresent(std::string_view text) const;

  std::string_view name;
  int64_t nanos;  // In a unit.
  int64_t zero = 0;
  bool is_local = false;  // It counts on the wall clock, and not in UTC.
};

}  // namespace tailrace
