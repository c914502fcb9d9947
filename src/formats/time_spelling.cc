#include "formats/time_spelling.h"

#include <tuple>
#include <utility>

#include "base/calendar.h"
#include "base/text.h"
#include "formats/time_scanner.h"

namespace tailrace {
namespace {

class FreeTimeReader : public TimeScanner {
 public:
  using TimeScanner::TimeScanner;

  bool Read() {
    if (Weekday()) Separator();
    if (MonthName()) return AfterMonth();
    const size_t digits = DigitsAhead();
    if (digits == 8 || digits == 12 || digits == 14) return Compact();
    return (digits == 4 ? YearFirst() : digits <= 2 && YearLast()) && Rest();
  }

  // If so, the first number was taken for the day.
  bool Swappable() const { return swappable_; }

 private:
  bool Number(int& value) { return DigitsAhead() <= 2 && Digits(1, 2, value); }
  bool Year() { return DigitsAhead() == 4 ? Digits(4, 4, fields.year) : DigitsAhead() == 2 && ShortYear(); }
  bool HasUsualYear() const { return fields.year >= 1700 && fields.year < 2300; }
  bool ClockAhead() const { return Peek(DigitsAhead()) == ':' && DigitsAhead() <= 2; }

  void Separator() {
    AcceptAny("-/.");
    Accept(",");
    Spaces();
  }

  // Jan 31st, 2024 15:04, or Jan 31 15:04:05 UTC 2024.
  bool AfterMonth() {
    Separator();
    if (!Number(fields.day)) return false;
    Ordinal();
    Separator();
    if (!ClockAhead()) return Year() && Rest();
    if (!Clock(/*after_t=*/false)) return false;
    Zone();
    Spaces();
    return Digits(4, 4, fields.year) && (AtEnd() || (Spaces() && Zone() && AtEnd()));
  }

  bool Compact() {
    Digits(4, 4, fields.year);
    Digits(2, 2, fields.month);
    Digits(2, 2, fields.day);
    // Other numbers of that length are milliseconds since 1970.
    return IsDigit(Peek()) ? HasUsualYear() && ClockAndZone(/*after_t=*/true) : Rest();
  }

  bool YearFirst() {
    Digits(4, 4, fields.year);
    const char separator = Peek();
    if (Accept("-W") || Accept("W")) return WeekDate();
    if (!AcceptAny("-/. ")) return false;
    // Without a time, 2024-031 is more likely the number of an invoice.
    if (DigitsAhead() == 3 && Peek(3) == 'T') return Digits(3, 3, fields.day_of_year.emplace());
    return (MonthName() || (separator != ' ' && Number(fields.month))) && Accept({&separator, 1}) && Number(fields.day);
  }

  bool WeekDate() {
    int week = 0;
    int weekday = 0;
    if (!Digits(2, 2, week)) return false;
    Accept("-");
    if (!Digits(1, 1, weekday) || weekday < 1 || weekday > 7) return false;
    const int64_t thursday = ThursdayOfWeek(Midnight({fields.year, 1, 4})) + (week - 1) * kDay * 7;
    if (DateOf(thursday).year != fields.year) return false;
    const CivilDate date = DateOf(thursday + (weekday - 4) * kDay);
    std::tie(fields.year, fields.month, fields.day) = std::tuple(static_cast<int>(date.year), date.month, date.day);
    return true;
  }

  bool YearLast() {
    const bool padded = DigitsAhead() == 2 && Peek(2) == '.' && Peek(5) == '.';
    if (!Number(fields.day)) return false;
    const char separator = Peek();
    if (!IsDigit(Peek(1)) || !AcceptAny("-/.")) {
      Ordinal();
      Separator();
      if (!MonthName()) return false;
      Separator();
      return Year();
    }
    swappable_ = true;
    if (!Number(fields.month) || !Accept({&separator, 1})) return false;
    // 24-01-31 may well start with its year, and 1.2.10 is a version.
    if (DigitsAhead() == 2 && separator != '/' && !padded) return false;
    return Year() && (HasUsualYear() || fields.year == 9999);
  }

  // What follows a date.
  bool Rest() {
    if (AtEnd()) return true;
    if (Accept("T")) return ClockAndZone(/*after_t=*/true);
    const bool separated = AcceptAny(":,-_");
    if (!Spaces() && !separated) return false;
    if (Accept("at ") || Accept("- ")) Spaces();
    return ClockAndZone(/*after_t=*/false);
  }

  bool ClockAndZone(bool after_t) { return Clock(after_t) && (AtEnd() || (Zone() && AtEnd())); }

  // Takes the spaces after it too. Only after a T may colons or minutes be left out.
  bool Clock(bool after_t) {
    fields.has_time = true;
    const size_t digits = DigitsAhead();
    bool has_minutes = true;
    bool has_seconds = false;
    if (digits == 6 || (digits == 4 && after_t)) {
      Digits(2, 2, fields.hour);
      Digits(2, 2, fields.minute);
      has_seconds = Digits(2, 2, fields.second);
    } else {
      if (!Number(fields.hour)) return false;
      const std::string_view separator = Peek() == '.' && Peek(3) == '.' ? "." : ":";
      has_minutes = Accept(separator);
      if (has_minutes && !Number(fields.minute)) return false;
      has_seconds = has_minutes && Accept(separator);
      if (has_seconds && !Number(fields.second)) return false;
    }
    if (has_seconds && AcceptAny(".,") && !Fraction()) return false;
    Spaces();
    const bool has_meridiem = Meridiem();
    Spaces();
    return has_minutes || has_meridiem || after_t;
  }

  bool swappable_ = false;
};

}  // namespace

TimeReadings ReadTime(std::string_view text, const TimeZone& session) {
  text = Trim(text);
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  FreeTimeReader reader(text);
  if (!reader.Read()) return {};
  const std::optional<WrittenTime> as_read = reader.fields.Assemble(session);
  if (!reader.Swappable()) return {as_read, as_read};
  std::swap(reader.fields.day, reader.fields.month);
  return {as_read, reader.fields.Assemble(session), /*swappable=*/true};
}

}  // namespace tailrace
