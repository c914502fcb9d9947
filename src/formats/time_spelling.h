#pragma once

#include <optional>
#include <string_view>

#include "data/time_text.h"

// Times as programs and people write them, read without a format.
namespace tailrace {

// The two differ only for a date that starts with two small numbers, such as 01/02/2024.
struct TimeReadings {
  bool Any() const { return day_first || month_first; }
  bool Differ() const { return day_first && month_first && day_first->local != month_first->local; }

  std::optional<WrittenTime> day_first;
  std::optional<WrittenTime> month_first;
  bool swappable = false;  // It is such a date, even if only one reading exists or both are the same.
};

// ISO 8601, 2024/01/31, 31.01.2024, 1/31/24 3:04 PM, Wed, 31 Jan 2024 15:04:05 GMT, [31/Jan/2024:15:04:05 +0100] and
// their like.
TimeReadings ReadTime(std::string_view text, const TimeZone& session);

}  // namespace tailrace
