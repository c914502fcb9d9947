#include "data/time_text.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/text.h"
#include "data/number_text.h"

namespace tailrace {
namespace {

class TimeReader {
 public:
  explicit TimeReader(std::string_view text) : rest_(Trim(text)) {}
  bool AtEnd() const { return rest_.empty(); }
  bool MetFieldOutOfRange() const { return out_of_range_; }

  std::optional<int64_t> Date() {
    const bool before_christ = rest_.size() > 3 && EqualsIgnoringCase(rest_.substr(rest_.size() - 3), " bc");
    if (before_christ) rest_ = Trim(rest_.substr(0, rest_.size() - 3));
    int year = 0;
    int month = 0;
    int day = 0;
    if (Digits(8, 8, year)) {
      day = year % 100;
      month = year / 100 % 100;
      year /= 10000;
    } else {
      if (!Digits(4, 5, year) || AtEnd()) return std::nullopt;
      const std::string_view separator = rest_.substr(0, 1);
      if (!(Accept("-") || Accept("/") || Accept("."))) return std::nullopt;
      if (!Digits(1, 2, month) || !Accept(separator) || !Digits(1, 2, day)) return std::nullopt;
    }
    if (year == 0) return OutOfRange();
    if (before_christ) year = 1 - year;
    if (month < 1 || month > 12 || day < 1 || day > DaysInMonth(year, month)) return OutOfRange();
    return Midnight({year, month, day});
  }

  // Consumes what stands between a date and its time.
  bool TimeFollows() {
    if (Accept("T")) return true;
    rest_ = Trim(rest_);
    return !AtEnd() && IsDigit(rest_[0]);
  }

  std::optional<int64_t> Time() {
    int hour = 0;
    int minute = 0;
    int second = 0;
    bool has_seconds = Digits(6, 6, second);
    if (has_seconds) {
      hour = second / 10000;
      minute = second / 100 % 100;
      second %= 100;
    } else {
      if (!Digits(1, 2, hour) || !Accept(":") || !Digits(1, 2, minute)) return std::nullopt;
      has_seconds = Accept(":");
      if (has_seconds && !Digits(1, 2, second)) return std::nullopt;
    }
    const int64_t fraction = has_seconds && Accept(".") ? Fraction() : 0;
    rest_ = Trim(rest_);
    if (const bool afternoon = AcceptWord("pm"); afternoon || AcceptWord("am")) {
      if (hour > 12) return OutOfRange();
      hour = hour % 12 + (afternoon ? 12 : 0);
    }
    const int64_t time = hour * kHour + minute * kMinute + second * kSecond + fraction;
    if (minute > 59 || second > 60 || time > kDay) return OutOfRange();
    return time;
  }

  // The rest of the text, as the offset in force at the local time `local`.
  std::optional<int64_t> Zone(int64_t local) {
    const bool negative = Accept("-");
    if (!negative && !Accept("+")) return NamedZone(local);
    int hours = 0;
    int minutes = 0;
    int seconds = 0;
    if (Digits(4, 4, minutes)) {
      hours = minutes / 100;
      minutes %= 100;
    } else if (!Digits(1, 2, hours) || (Accept(":") && !Digits(2, 2, minutes)) ||
               (Accept(":") && !Digits(2, 2, seconds))) {
      return std::nullopt;
    }
    if (!AtEnd() || hours > 15 || minutes > 59 || seconds > 59) return std::nullopt;
    return (negative ? -1 : 1) * (hours * kHour + minutes * kMinute + seconds * kSecond);
  }

 private:
  std::nullopt_t OutOfRange() {
    out_of_range_ = true;
    return std::nullopt;
  }

  bool Accept(std::string_view expected) {
    if (!EqualsIgnoringCase(rest_.substr(0, expected.size()), expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  bool AcceptWord(std::string_view word) {
    if ((rest_.size() > word.size() && IsLetter(rest_[word.size()])) || !Accept(word)) return false;
    rest_ = Trim(rest_);
    return true;
  }

  // A whole run of digits, if its length is within the bounds.
  bool Digits(size_t at_least, size_t at_most, int& value) {
    size_t size = 0;
    while (size < rest_.size() && IsDigit(rest_[size])) ++size;
    if (size < at_least || size > at_most) return false;
    value = 0;
    for (const char c : rest_.substr(0, size)) value = value * 10 + (c - '0');
    rest_.remove_prefix(size);
    return true;
  }

  // In microseconds.
  int64_t Fraction() {
    int64_t nanos = 0;
    for (int64_t place = 100'000'000; !AtEnd() && IsDigit(rest_[0]); place /= 10) {
      nanos += (rest_[0] - '0') * place;
      rest_.remove_prefix(1);
    }
    return RoundToMicros(nanos);
  }

  std::optional<int64_t> NamedZone(int64_t local) const {
    if (EqualsIgnoringCase(rest_, "z") || EqualsIgnoringCase(rest_, "utc") || EqualsIgnoringCase(rest_, "gmt")) {
      return 0;
    }
    // Abbreviations are ambiguous (CST is in America and in China), so only full names are looked up.
    if (rest_.find('/') == std::string_view::npos) return std::nullopt;
    try {
      return local - TimeZone::Named(rest_).ToInstant(local);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  std::string_view rest_;
  bool out_of_range_ = false;
};

// By its whole name or its first three letters. 0 if there is none.
int FindMonth(std::string_view name) {
  for (int i = 0; i < 12; ++i) {
    if (EqualsIgnoringCase(name, kMonthNames[i]) || EqualsIgnoringCase(name, kMonthNames[i].substr(0, 3))) return i + 1;
  }
  return 0;
}

void AppendTwoDigits(std::string& out, char separator, int64_t value) {
  out += separator;
  out += static_cast<char>('0' + value / 10);
  out += static_cast<char>('0' + value % 10);
}

// Gives the era, which goes last.
std::string_view AppendDay(std::string& out, int64_t time) {
  const CivilDate date = DateOf(time);
  AppendPadded(out, date.year > 0 ? date.year : 1 - date.year, 4);
  AppendTwoDigits(out, '-', date.month);
  AppendTwoDigits(out, '-', date.day);
  return date.year > 0 ? "" : " BC";
}

}  // namespace

std::optional<WrittenTime> ParseTimestamp(std::string_view text) {
  if (EqualsIgnoringCase(text, "epoch")) return WrittenTime{0, true, 0};
  TimeReader reader(text);
  const std::optional<int64_t> date = reader.Date();
  if (!date) return std::nullopt;
  WrittenTime written{.local = *date, .has_time = reader.TimeFollows()};
  if (written.has_time) {
    const std::optional<int64_t> time = reader.Time();
    if (!time) return std::nullopt;
    written.local += *time;
  }
  if (written.local < kMinTime || written.local > kMaxTime) return std::nullopt;
  if (!reader.AtEnd()) {
    written.offset = reader.Zone(written.local);
    if (!written.offset) return std::nullopt;
  }
  return written;
}

std::optional<WrittenTime> ParseTimestampWithMonthName(std::string_view text) {
  int month = 0;
  std::string_view year;
  std::string_view day;
  for (int field = 0; field < 3; ++field) {
    text.remove_prefix(std::min(text.find_first_not_of(" ,-/"), text.size()));
    const std::string_view word = text.substr(0, text.find_first_of(" ,-/"));
    text.remove_prefix(word.size());
    if (word.empty() || !IsDigit(word[0])) {
      month = FindMonth(word);
    } else {
      (word.size() > 2 ? year : day) = word;
    }
  }
  if (month == 0 || year.empty() || day.empty()) return std::nullopt;
  return ParseTimestamp(fmt::format("{}-{}-{}{}", year, month, day, text));
}

bool HasFieldOutOfRange(std::string_view text) {
  TimeReader timestamp(text);
  if (timestamp.Date() && timestamp.TimeFollows()) timestamp.Time();
  TimeReader time(text);
  time.Time();
  return timestamp.MetFieldOutOfRange() || time.MetFieldOutOfRange();
}

std::optional<int64_t> ParseTimeOfDay(std::string_view text) {
  TimeReader reader(text);
  const std::optional<int64_t> time = reader.Time();
  if (time && (reader.AtEnd() || reader.Zone(0))) return time;
  const std::optional<WrittenTime> written = ParseTimestamp(text);
  if (!written || !written->has_time) return std::nullopt;
  return FloorMod(written->local, kDay);
}

void AppendDate(std::string& out, int64_t time) { out += AppendDay(out, time); }

void AppendTime(std::string& out, int64_t micros) {
  AppendPadded(out, micros / kHour, 2);
  AppendTwoDigits(out, ':', micros / kMinute % 60);
  AppendTwoDigits(out, ':', micros / kSecond % 60);
  if (micros % kSecond == 0) return;
  out += '.';
  AppendPadded(out, micros % kSecond, 6);
  while (out.back() == '0') out.pop_back();
}

void AppendTimestamp(std::string& out, int64_t time, const TimeZone* zone) {
  const int64_t offset = zone != nullptr ? zone->OffsetAt(time) : 0;
  const std::string_view era = AppendDay(out, time + offset);
  out += ' ';
  AppendTime(out, FloorMod(time + offset, kDay));
  if (zone != nullptr) AppendOffset(out, offset);
  out += era;
}

void AppendOffset(std::string& out, int64_t offset) {
  const int64_t size = std::abs(offset);
  AppendTwoDigits(out, offset < 0 ? '-' : '+', size / kHour);
  if (size % kHour != 0) AppendTwoDigits(out, ':', size / kMinute % 60);
  if (size % kMinute != 0) AppendTwoDigits(out, ':', size / kSecond % 60);
}

}  // namespace tailrace
