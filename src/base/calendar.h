#pragma once

#include <cstdint>
#include <limits>

#include "base/integers.h"

// Times are microseconds from 1970-01-01 on the proleptic Gregorian calendar.
namespace tailrace {

inline constexpr int64_t kMillisecond = 1000;
inline constexpr int64_t kSecond = 1000 * kMillisecond;
inline constexpr int64_t kMinute = 60 * kSecond;
inline constexpr int64_t kHour = 60 * kMinute;
inline constexpr int64_t kDay = 24 * kHour;

// Before and after every time: the watermark of a stream that has not begun, and of one that has ended.
inline constexpr int64_t kDawn = std::numeric_limits<int64_t>::min();
inline constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

struct CivilDate {
  int64_t year;  // 0 is 1 BC.
  int month;
  int day;
};

constexpr int DaysInMonth(int64_t year, int month) {
  if (month != 2) return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
}

// Both conversions count years from March, which puts the leap day last, in eras of 400 years.
constexpr int64_t DaysFromCivil(CivilDate date) {
  const int64_t year = date.year - (date.month <= 2 ? 1 : 0);
  const int64_t era = FloorDiv<int64_t>(year, 400);
  const int64_t years = year - era * 400;
  const int64_t day_of_year = (153 * ((date.month + 9) % 12) + 2) / 5 + date.day - 1;
  return era * 146097 + years * 365 + years / 4 - years / 100 + day_of_year - 719468;
}

constexpr CivilDate CivilFromDays(int64_t days) {
  const int64_t era = FloorDiv<int64_t>(days + 719468, 146097);
  const auto day_of_era = static_cast<uint32_t>(days + 719468 - era * 146097);
  const uint32_t years = (day_of_era - day_of_era / 1460 + day_of_era / 36524 - day_of_era / 146096) / 365;
  const uint32_t day_of_year = day_of_era - (365 * years + years / 4 - years / 100);
  const uint32_t months = (5 * day_of_year + 2) / 153;
  const auto month = static_cast<int>((months + 2) % 12 + 1);
  return {era * 400 + years + (month <= 2 ? 1 : 0), month, static_cast<int>(day_of_year - (153 * months + 2) / 5 + 1)};
}

constexpr CivilDate DateOf(int64_t time) { return CivilFromDays(FloorDiv(time, kDay)); }
constexpr int64_t Midnight(CivilDate date) { return DaysFromCivil(date) * kDay; }
constexpr int64_t MonthsSince1970(CivilDate date) { return (date.year - 1970) * 12 + date.month - 1; }
constexpr CivilDate FirstOfMonth(int64_t months_since_1970) {
  return {1970 + FloorDiv<int64_t>(months_since_1970, 12),
          static_cast<int>(FloorMod<int64_t>(months_since_1970, 12)) + 1, 1};
}
// 1 for Monday to 7 for Sunday.
constexpr int IsoWeekday(int64_t time) { return static_cast<int>(FloorMod<int64_t>(FloorDiv(time, kDay) + 3, 7)) + 1; }
// The Thursday of a week decides which ISO year the week belongs to.
constexpr int64_t ThursdayOfWeek(int64_t time) { return time + (4 - IsoWeekday(time)) * kDay; }
constexpr int64_t DayOfYear(int64_t time) {
  return FloorDiv(time, kDay) - DaysFromCivil({DateOf(time).year, 1, 1}) + 1;
}
constexpr int64_t IsoWeek(int64_t time) { return (DayOfYear(ThursdayOfWeek(time)) - 1) / 7 + 1; }

// The range leaves enough of an int64 unused that window arithmetic needs no overflow checks.
inline constexpr int64_t kMaxYear = 99999;
inline constexpr int64_t kMinTime = Midnight({-4712, 1, 1});
inline constexpr int64_t kMaxTime = Midnight({kMaxYear + 1, 1, 1}) - 1;

}  // namespace tailrace
