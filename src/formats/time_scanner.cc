#include "formats/time_scanner.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/error.h"
#include "base/text.h"

namespace tailrace {
namespace {

constexpr std::string_view kWeekdays[] = {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};

// Those with one meaning, in hours east. CST, IST and BST have several.
constexpr std::pair<std::string_view, int> kZoneAbbreviations[] = {
    {"Z", 0},    {"UT", 0},   {"UTC", 0},   {"GMT", 0},   {"WET", 0},   {"WEST", 1},  {"CET", 1},   {"CEST", 2},
    {"EET", 2},  {"EEST", 3}, {"SGT", 8},   {"HKT", 8},   {"JST", 9},   {"KST", 9},   {"AEST", 10}, {"AEDT", 11},
    {"EDT", -4}, {"EST", -5}, {"CDT", -5},  {"MDT", -6},  {"MST", -7},  {"PDT", -7},  {"PST", -8},  {"AKDT", -8},
    {"SAST", 2}, {"AWST", 8}, {"AKST", -9}, {"HST", -10}, {"NZST", 12}, {"NZDT", 13},
};

std::optional<int64_t> OffsetOfName(std::string_view name, int64_t local, const TimeZone& session) {
  if (name.find('/') != std::string_view::npos) {
    try {
      return local - TimeZone::Named(name).ToInstant(local);
    } catch (const Error&) {
      return std::nullopt;
    }
  }
  // The hour that repeats when clocks go back has the abbreviation of either side.
  for (const int64_t shift : {int64_t{0}, -kDay, kDay}) {
    const int64_t instant = session.ToInstant(local) + shift;
    if (!session.IsUtc() && session.AbbreviationAt(instant) == name) return session.OffsetAt(instant);
  }
  for (const auto& [abbreviation, hours] : kZoneAbbreviations) {
    if (EqualsIgnoringCase(name, abbreviation)) return hours * kHour;
  }
  return std::nullopt;
}

// By the whole name, or by its first three or four letters.
template <size_t Count>
std::optional<int> FindName(std::string_view word, const std::string_view (&names)[Count]) {
  for (size_t i = 0; i < Count && word.size() >= 3; ++i) {
    if (EqualsIgnoringCase(word, word.size() <= 4 ? names[i].substr(0, word.size()) : names[i])) return i;
  }
  return std::nullopt;
}

}  // namespace

std::optional<WrittenTime> TimeFields::Assemble(const TimeZone& session) const {
  if (year < 1 || month < 1 || month > 12 || day < 1 || day > DaysInMonth(year, month)) return std::nullopt;
  if (day_of_year && (*day_of_year < 1 || *day_of_year > 337 + DaysInMonth(year, 2))) return std::nullopt;
  if ((afternoon && hour > 12) || minute > 59 || second > 60) return std::nullopt;
  const int hours = afternoon ? hour % 12 + (*afternoon ? 12 : 0) : hour;
  if (hours > 23 && (hours > 24 || minute != 0 || second != 0 || micros != 0)) return std::nullopt;

  const int64_t midnight = Midnight({year, month, day}) + (day_of_year.value_or(1) - 1) * kDay;
  WrittenTime written{midnight + hours * kHour + minute * kMinute + second * kSecond + micros, has_time, offset};
  if (offset || zone_name.empty()) return written;
  written.offset = OffsetOfName(zone_name, written.local, session);
  return written.offset ? std::optional(written) : std::nullopt;
}

std::string_view TimeScanner::WordAhead() const { return {rest_.begin(), std::ranges::find_if_not(rest_, IsLetter)}; }

bool TimeScanner::Spaces() {
  const size_t before = rest_.size();
  while (AcceptAny(" \t") || Accept("\u00A0") || Accept("\u202F")) {
  }
  return rest_.size() < before;
}

bool TimeScanner::ShortYear() {
  if (!Digits(2, 2, fields.year)) return false;
  fields.year += fields.year < 70 ? 2000 : 1900;
  return true;
}

bool TimeScanner::MonthName() {
  const std::optional<int> month = FindName(WordAhead(), kMonthNames);
  if (!month) return false;
  rest_.remove_prefix(WordAhead().size());
  fields.month = *month + 1;
  return true;
}

bool TimeScanner::Weekday() {
  if (!FindName(WordAhead(), kWeekdays)) return false;
  rest_.remove_prefix(WordAhead().size());
  return true;
}

bool TimeScanner::Ordinal() { return Accept("st") || Accept("nd") || Accept("rd") || Accept("th"); }

bool TimeScanner::Fraction() {
  const size_t count = DigitsAhead();
  int nanos = 0;
  if (!Digits(1, 9, nanos)) return false;
  for (size_t i = count; i < 9; ++i) nanos *= 10;
  rest_.remove_prefix(DigitsAhead());
  fields.micros = RoundToMicros(nanos);
  return true;
}

bool TimeScanner::Meridiem() {
  const char half = ToLower(Peek());
  if (half != 'a' && half != 'p') return false;
  const bool plain = WordAhead().size() == 2 && ToLower(Peek(1)) == 'm';
  if (!plain && !EqualsIgnoringCase(rest_.substr(1, 3), ".m.")) return false;
  rest_.remove_prefix(plain ? 2 : 4);
  fields.afternoon = half == 'p';
  return true;
}

bool TimeScanner::Offset() {
  TimeScanner ahead(rest_);
  const bool west = ahead.Accept("-") || ahead.Accept("\u2212");
  int hours = 0;
  int minutes = 0;
  int seconds = 0;
  if (!(west || ahead.Accept("+")) || !ahead.Digits(1, ahead.DigitsAhead() == 3 ? 1 : 2, hours)) return false;
  if ((ahead.Accept(":") || IsDigit(ahead.Peek())) && !ahead.Digits(2, 2, minutes)) return false;
  if (ahead.Accept(":") && !ahead.Digits(2, 2, seconds)) return false;
  if (hours > 15 || minutes > 59 || seconds > 59) return false;
  rest_ = ahead.rest_;
  fields.offset = (west ? -1 : 1) * (hours * kHour + minutes * kMinute + seconds * kSecond);
  return true;
}

bool TimeScanner::Zone() {
  if (!Offset()) {
    const bool has_region = Peek(WordAhead().size()) == '/';
    const std::string_view name = has_region ? rest_.substr(0, rest_.find(' ')) : WordAhead();
    if (name.empty()) return false;
    rest_.remove_prefix(name.size());
    fields.zone_name = name;
    // Unlike in POSIX and SET TIME ZONE, GMT+1 in a file is east of Greenwich.
    if (EqualsIgnoringCase(name, "GMT") || EqualsIgnoringCase(name, "UTC")) Offset();
  }
  // The offset says it all, but Java adds [Europe/Berlin], JavaScript (Central European Time) and Go CET.
  TimeScanner ahead(rest_);
  ahead.Spaces();
  const bool bracketed = (ahead.Peek() == '[' && rest_.ends_with(']')) || (ahead.Peek() == '(' && rest_.ends_with(')'));
  const bool abbreviated = fields.offset && ahead.WordAhead().size() == ahead.rest_.size() && ahead.rest_.size() >= 3 &&
                           ahead.rest_.size() <= 5 && ahead.rest_.ends_with('T');
  if (bracketed || abbreviated || (fields.offset && ahead.rest_ == "UTC")) rest_ = {};
  return true;
}

}  // namespace tailrace
