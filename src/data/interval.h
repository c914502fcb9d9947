#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/calendar.h"
#include "base/integers.h"

namespace tailrace {

// As in PostgreSQL, months and days are kept apart from the time, since their length depends on the date.
struct Interval {
  int64_t months = 0;
  int64_t days = 0;
  int64_t micros = 0;

  // The length by which intervals compare: a month counts as 30 days.
  Int128 Span() const { return (static_cast<Int128>(months) * 30 + days) * kDay + micros; }

  // The span goes in the high bits, so that stored intervals sort as plain integers. Throws if a field is too large.
  Int128 Pack() const;
  static Interval Unpack(Int128 packed) {
    Interval interval;
    interval.days = static_cast<int64_t>(packed & (2 * kDayBias - 1)) - kDayBias;
    interval.months = static_cast<int64_t>((packed >> kDayBits) & (2 * kMonthBias - 1)) - kMonthBias;
    interval.micros = static_cast<int64_t>((packed >> (kMonthBits + kDayBits)) - interval.Span());
    return interval;
  }
  // From fields that may have fractions, which spill into the smaller fields. Throws if one is too large.
  static Interval FromFractions(long double months, long double days, long double micros);

 private:
  static constexpr int kMonthBits = 24;
  static constexpr int kDayBits = 30;
  static constexpr int64_t kMonthBias = int64_t{1} << (kMonthBits - 1);
  static constexpr int64_t kDayBias = int64_t{1} << (kDayBits - 1);
};

// One of the unit that `name` spells, such as "min" or "Hours".
std::optional<Interval> FindIntervalUnit(std::string_view name);

// '1 day 02:03:04', '1.5 hours', '3 mins ago' or ISO 8601's 'P1DT2H'.
std::optional<Interval> ParseInterval(std::string_view text);
void AppendInterval(std::string& out, const Interval& interval);
std::string IntervalText(const Interval& interval);

}  // namespace tailrace
