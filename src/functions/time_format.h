#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/calendar.h"
#include "base/time_zone.h"
#include "data/time_text.h"

// The formats of PostgreSQL's to_char and to_timestamp, such as 'YYYY-MM-DD HH24:MI'.
namespace tailrace {

inline constexpr int64_t kJulianDayOf1970 = 2440588;

enum class TimePart : uint8_t {
  kLiteral,
  // Numbers that hold for a whole day.
  kYear,
  kIsoYear,
  kCentury,
  kQuarter,
  kMonth,
  kWeekOfYear,
  kWeekOfMonth,
  kIsoWeek,
  kDayOfYear,
  kDayOfMonth,
  kWeekday,
  kIsoWeekday,
  kJulianDay,
  // Words that do.
  kEra,
  kMonthName,
  kWeekdayName,
  // The clock.
  kMeridiem,
  kHour24,
  kHour12,
  kMinuteOfHour,
  kSecondOfMinute,
  kSecondOfDay,
  kFraction,
  kZoneName,
  kOffset,
  kOffsetHour,
  kOffsetMinute,
};

struct TimeFormatItem {
  TimePart part = TimePart::kLiteral;
  std::string text;      // A literal, or the keyword as written: a word follows its case.
  size_t width = 0;      // Digits, or the letters of a name.
  bool trimmed = false;  // FM: without padding.
  std::string suffix;    // TH or th, for an ordinal.
};

std::vector<TimeFormatItem> ParseTimeFormat(std::string_view format);
// The words that a part can be, in order and capitalized. Empty for a number.
std::span<const std::string_view> WordsOf(const TimeFormatItem& item);

class TimeWriter {
 public:
  explicit TimeWriter(std::string_view format);
  // Without a zone, `time` is a TIMESTAMP. Valid until the next call.
  std::string_view Write(int64_t time, const TimeZone* zone) {
    const int64_t offset = zone != nullptr ? zone->OffsetAt(time) : 0;
    if (time + offset < valid_from_ || time + offset >= valid_until_) Rewrite(time, offset, zone);
    return text_;
  }

 private:
  void Rewrite(int64_t time, int64_t offset, const TimeZone* zone);

  std::vector<TimeFormatItem> items_;
  // A stream's times come nearly in order, so most rows get the text of the row before. It holds for as long as the
  // finest part of the format does.
  int64_t resolution_ = kDay;
  int64_t valid_from_ = 0;
  int64_t valid_until_ = 0;
  std::string text_;
};

class TimeFormatReader {
 public:
  explicit TimeFormatReader(std::string_view format) : items_(ParseTimeFormat(format)) {}
  // As lenient as PostgreSQL: separators need not be the same ones, and the text may end early or go on.
  WrittenTime Read(std::string_view text) const;

 private:
  std::vector<TimeFormatItem> items_;
};

}  // namespace tailrace
