#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "base/text.h"
#include "data/time_text.h"

// The words that times in files are made of, for the readers with and without a format.
namespace tailrace {

struct TimeFields {
  // Nothing if there is no such time. `session` explains an abbreviation that has several meanings, such as CST.
  std::optional<WrittenTime> Assemble(const TimeZone& session) const;

  int year = 0;
  int month = 1;
  int day = 1;
  std::optional<int> day_of_year;
  bool has_time = false;
  int hour = 0;
  int minute = 0;
  int second = 0;
  int64_t micros = 0;
  std::optional<bool> afternoon;
  std::optional<int64_t> offset;
  std::string_view zone_name;
};

// Each method takes what it names from the front of the text, or else takes nothing and says false.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  bool AtEnd() const { return rest_.empty(); }
  char Peek(size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }
  size_t DigitsAhead() const { return std::ranges::find_if_not(rest_, IsDigit) - rest_.begin(); }

  // In any case.
  [[gnu::always_inline]] bool Accept(std::string_view expected) {
    if (AtEnd() || ToLower(rest_[0]) != ToLower(expected[0])) return false;
    if (expected.size() > 1 && !EqualsIgnoringCase(rest_.substr(0, expected.size()), expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }
  [[gnu::always_inline]] bool AcceptAny(std::string_view characters) {
    if (AtEnd() || std::ranges::find(characters, rest_[0]) == characters.end()) return false;
    rest_.remove_prefix(1);
    return true;
  }
  // Of any kind.
  bool Spaces();
  // As many as there are, up to `most`.
  [[gnu::always_inline]] bool Digits(size_t least, size_t most, int& value) {
    size_t count = 0;
    int number = 0;
    for (; count < most && IsDigit(Peek(count)); ++count) number = number * 10 + (rest_[count] - '0');
    if (count < least) return false;
    value = number;
    rest_.remove_prefix(count);
    return true;
  }
  // From 1970 to 2069.
  bool ShortYear();
  bool MonthName();
  bool Weekday();
  // The th of 4th.
  bool Ordinal();
  // The digits after the point, rounded as PostgreSQL rounds them.
  bool Fraction();
  bool Meridiem();
  // Z, +0530, UTC+2, EST, Europe/Berlin, and an offset with a name after it.
  bool Zone();

  TimeFields fields;

 private:
  std::string_view WordAhead() const;
  bool Offset();

  std::string_view rest_;
};

}  // namespace tailrace
