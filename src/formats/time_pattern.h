#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/time_text.h"

namespace tailrace {

enum class DateOrder : uint8_t { kEither, kDayFirst, kMonthFirst, kYearInDoubt };

// A format string, in the notation of strftime (%d/%m/%Y %H:%M), PostgreSQL (DD/MM/YYYY HH24:MI) or Java
// (dd/MM/yyyy HH:mm). Unlike to_timestamp it is strict: the whole text has to match, so that nothing is misread.
class TimePattern {
 public:
  enum class Part : uint8_t {
    kLiteral,
    kYear,
    kShortYear,
    kMonth,
    kMonthName,
    kDayNumber,
    kDayOfYear,
    kWeekday,
    kOrdinal,
    kHourNumber,
    kMinuteNumber,
    kSecondNumber,
    kFraction,
    kMeridiem,
    kZone,
  };
  struct Item {
    Part part;
    char literal = '\0';
  };

  // Throws if it has a field that is not known, or does not give a whole date.
  explicit TimePattern(std::string_view format);

  std::optional<WrittenTime> Read(std::string_view text, const TimeZone& session) const;
  // Of a date that starts with two small numbers. It is in doubt if the format has its year before them.
  DateOrder Order() const;
  // As in 2024-31-01, which makes a date in ISO's order suspect.
  bool HasDayBetweenYearAndMonth() const;

 private:
  void AddPercentFields(std::string_view format);
  void AddLetterFields(std::string_view format);
  // The number of items if there is none.
  size_t Find(Part part) const;

  std::vector<Item> items_;
};

}  // namespace tailrace
