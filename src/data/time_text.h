#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time_zone.h"

// Dates and times as PostgreSQL reads and prints them.
namespace tailrace {

inline constexpr std::string_view kMonthNames[] = {"January",   "February", "March",    "April",
                                                   "May",       "June",     "July",     "August",
                                                   "September", "October",  "November", "December"};

struct WrittenTime {
  int64_t local = 0;  // The date and time as written.
  bool has_time = false;
  std::optional<int64_t> offset;  // Of the zone, if one was written.

  int64_t Instant(const TimeZone& otherwise) const { return offset ? local - *offset : otherwise.ToInstant(local); }
};

// With halves rounded to even.
constexpr int64_t RoundToMicros(int64_t nanos) {
  return nanos / 1000 + (nanos % 1000 + nanos / 1000 % 2 > 500 ? 1 : 0);
}

// A date with the year first, then perhaps a time and a zone: 2013-01-01T06:00:00.5Z, 2001/01/01 00:47.
std::optional<WrittenTime> ParseTimestamp(std::string_view text);
// The same with a date such as Jan 8, 1999 or 08-Jan-1999.
std::optional<WrittenTime> ParseTimestampWithMonthName(std::string_view text);
std::optional<int64_t> ParseTimeOfDay(std::string_view text);
// Whether the text has the shape of a date or a time, but a field that cannot be: February 30th, or 25:00.
bool HasFieldOutOfRange(std::string_view text);

void AppendDate(std::string& out, int64_t time);
// HH:MM:SS, and a fraction where there is one. The hours may exceed 24.
void AppendTime(std::string& out, int64_t micros);
// With the offset, if a zone is given.
void AppendTimestamp(std::string& out, int64_t time, const TimeZone* zone = nullptr);
// +02, or +05:30
void AppendOffset(std::string& out, int64_t offset);

}  // namespace tailrace
