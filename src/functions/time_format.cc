#include "functions/time_format.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "data/decimal.h"
#include "data/number_text.h"

namespace tailrace {
namespace {

struct Keyword {
  std::string_view name;
  TimePart part;
  size_t width;
};

// A keyword comes before those that are a prefix of it.
constexpr Keyword kKeywords[] = {
    {"YYYY", TimePart::kYear, 4},        {"YYY", TimePart::kYear, 3},          {"YY", TimePart::kYear, 2},
    {"Y", TimePart::kYear, 1},           {"IYYY", TimePart::kIsoYear, 4},      {"IYY", TimePart::kIsoYear, 3},
    {"IY", TimePart::kIsoYear, 2},       {"IW", TimePart::kIsoWeek, 2},        {"ID", TimePart::kIsoWeekday, 1},
    {"I", TimePart::kIsoYear, 1},        {"CC", TimePart::kCentury, 2},        {"Q", TimePart::kQuarter, 1},
    {"MONTH", TimePart::kMonthName, 9},  {"MON", TimePart::kMonthName, 3},     {"MM", TimePart::kMonth, 2},
    {"WW", TimePart::kWeekOfYear, 2},    {"W", TimePart::kWeekOfMonth, 1},     {"DAY", TimePart::kWeekdayName, 9},
    {"DY", TimePart::kWeekdayName, 3},   {"DDD", TimePart::kDayOfYear, 3},     {"DD", TimePart::kDayOfMonth, 2},
    {"D", TimePart::kWeekday, 1},        {"J", TimePart::kJulianDay, 0},       {"AD", TimePart::kEra, 2},
    {"BC", TimePart::kEra, 2},           {"A.D.", TimePart::kEra, 4},          {"B.C.", TimePart::kEra, 4},
    {"AM", TimePart::kMeridiem, 2},      {"PM", TimePart::kMeridiem, 2},       {"A.M.", TimePart::kMeridiem, 4},
    {"P.M.", TimePart::kMeridiem, 4},    {"HH24", TimePart::kHour24, 2},       {"HH12", TimePart::kHour12, 2},
    {"HH", TimePart::kHour12, 2},        {"MI", TimePart::kMinuteOfHour, 2},   {"SSSSS", TimePart::kSecondOfDay, 0},
    {"SSSS", TimePart::kSecondOfDay, 0}, {"SS", TimePart::kSecondOfMinute, 2}, {"MS", TimePart::kFraction, 3},
    {"US", TimePart::kFraction, 6},      {"FF1", TimePart::kFraction, 1},      {"FF2", TimePart::kFraction, 2},
    {"FF3", TimePart::kFraction, 3},     {"FF4", TimePart::kFraction, 4},      {"FF5", TimePart::kFraction, 5},
    {"FF6", TimePart::kFraction, 6},     {"TZH", TimePart::kOffsetHour, 2},    {"TZM", TimePart::kOffsetMinute, 2},
    {"TZ", TimePart::kZoneName, 0},      {"OF", TimePart::kOffset, 0},
};

// In upper case or in lower, or capitalized if it is a name.
bool StartsWithKeyword(std::string_view format, std::string_view name, bool may_capitalize = false) {
  const std::string_view written = format.substr(0, name.size());
  if (!EqualsIgnoringCase(written, name)) return false;
  const std::string lower = ToLower(name);
  return written == name || written == lower || (may_capitalize && written.substr(1) == lower.substr(1));
}

std::string_view TakeBytes(std::string_view& text, size_t size) {
  const std::string_view taken = text.substr(0, size);
  text.remove_prefix(taken.size());
  return taken;
}

// One character, or a text in double quotes.
std::string TakeLiteral(std::string_view& format) {
  if (format.starts_with("\\\"")) return std::string(TakeBytes(format, 2).substr(1));
  if (!format.starts_with('"')) return std::string(TakeBytes(format, CharacterOffset(format, 1)));
  std::string literal;
  for (TakeBytes(format, 1); !format.empty() && format[0] != '"'; literal += TakeBytes(format, 1)) {
    if (format[0] == '\\' && format.size() > 1) TakeBytes(format, 1);
  }
  TakeBytes(format, 1);
  return literal;
}

// For a word, its place in WordsOf.
int64_t ValueOf(const TimeFormatItem& item, const CivilDate& date, int64_t local, int64_t clock) {
  const auto year = [&](int64_t number) {
    const int64_t written = number > 0 ? number : 1 - number;
    return item.width == 4 ? written : written % static_cast<int64_t>(kPowersOfTen[item.width]);
  };
  switch (item.part) {
    case TimePart::kYear:
      return year(date.year);
    case TimePart::kIsoYear:
      return year(DateOf(ThursdayOfWeek(local)).year);
    case TimePart::kCentury:
      return date.year > 0 ? (date.year + 99) / 100 : date.year / 100 - 1;
    case TimePart::kQuarter:
      return (date.month + 2) / 3;
    case TimePart::kMonth:
      return date.month;
    case TimePart::kWeekOfYear:
      return (DayOfYear(local) + 6) / 7;
    case TimePart::kWeekOfMonth:
      return (date.day + 6) / 7;
    case TimePart::kIsoWeek:
      return IsoWeek(local);
    case TimePart::kDayOfYear:
      return DayOfYear(local);
    case TimePart::kDayOfMonth:
      return date.day;
    case TimePart::kWeekday:
      return IsoWeekday(local) % 7 + 1;
    case TimePart::kIsoWeekday:
      return IsoWeekday(local);
    case TimePart::kJulianDay:
      return FloorDiv(local, kDay) + kJulianDayOf1970;
    case TimePart::kEra:
      return date.year <= 0;
    case TimePart::kMonthName:
      return date.month - 1;
    case TimePart::kWeekdayName:
      return IsoWeekday(local) - 1;
    case TimePart::kMeridiem:
      return clock >= 12 * kHour;
    case TimePart::kHour24:
      return clock / kHour;
    case TimePart::kHour12:
      return (clock / kHour + 11) % 12 + 1;
    case TimePart::kMinuteOfHour:
      return clock / kMinute % 60;
    case TimePart::kSecondOfMinute:
      return clock / kSecond % 60;
    case TimePart::kSecondOfDay:
      return clock / kSecond;
    case TimePart::kFraction:
      return clock % kSecond / static_cast<int64_t>(kPowersOfTen[6 - item.width]);
    default:
      TR_UNREACHABLE();
  }
}

void AppendWord(std::string& out, const TimeFormatItem& item, std::string_view word) {
  word = word.substr(0, item.width);
  const bool lower = item.text[0] != ToUpper(item.text[0]);
  const bool upper = item.text == ToUpper(item.text);
  for (const char c : word) out += lower ? ToLower(c) : upper ? ToUpper(c) : c;
  if (!item.trimmed) out.append(item.width - word.size(), ' ');
}

void AppendNumber(std::string& out, const TimeFormatItem& item, int64_t value) {
  if (value < 0) out += '-';
  value = std::abs(value);
  if (item.width == 2 && value < 100 && !item.trimmed) {
    out += static_cast<char>('0' + value / 10);
    out += static_cast<char>('0' + value % 10);
  } else {
    AppendPadded(out, value, item.trimmed && item.part != TimePart::kFraction ? 0 : static_cast<int>(item.width));
  }
  if (item.suffix.empty()) return;
  const int64_t last = value % 100 / 10 == 1 || value % 10 > 3 ? 0 : value % 10;
  out += std::string_view(item.suffix == "TH" ? "THSTNDRD" : "thstndrd").substr(2 * last, 2);
}

void AppendZone(std::string& out, const TimeFormatItem& item, int64_t time, int64_t offset, const TimeZone* zone) {
  if (item.part == TimePart::kOffsetMinute) return AppendPadded(out, std::abs(offset) / kMinute % 60, 2);
  if (item.part == TimePart::kZoneName) {
    const std::string name = zone != nullptr ? zone->AbbreviationAt(time) : "";
    out += item.text == "tz" ? ToLower(name) : name;
    return;
  }
  AppendPadded(out += offset < 0 ? '-' : '+', std::abs(offset) / kHour, item.trimmed ? 0 : 2);
  if (item.part == TimePart::kOffset && offset % kHour != 0)
    AppendPadded(out += ':', std::abs(offset) / kMinute % 60, 2);
}

// How long a part keeps its text. None, for a part that depends on more than the wall clock.
int64_t Resolution(TimePart part) {
  if (part < TimePart::kMeridiem) return kDay;
  if (part < TimePart::kMinuteOfHour) return kHour;
  if (part == TimePart::kMinuteOfHour) return kMinute;
  return part < TimePart::kFraction ? kSecond : 0;
}

}  // namespace

std::vector<TimeFormatItem> ParseTimeFormat(std::string_view format) {
  constexpr size_t kMaxFormatBytes = 10'000;
  if (format.size() > kMaxFormatBytes) {
    throw Error(sqlstate::kLimitExceeded, "a time format may have at most {} bytes", kMaxFormatBytes);
  }
  std::vector<TimeFormatItem> items;
  while (!format.empty()) {
    const bool trimmed = StartsWithKeyword(format, "FM");
    if (trimmed) TakeBytes(format, 2);
    const auto* keyword = std::ranges::find_if(kKeywords, [&](const Keyword& k) {
      return StartsWithKeyword(format, k.name, k.part == TimePart::kMonthName || k.part == TimePart::kWeekdayName);
    });
    if (keyword == std::end(kKeywords)) {
      items.push_back({.text = TakeLiteral(format)});
      continue;
    }
    items.push_back({keyword->part, std::string(TakeBytes(format, keyword->name.size())), keyword->width, trimmed});
    if (StartsWithKeyword(format, "TH")) items.back().suffix = TakeBytes(format, 2);
  }
  return items;
}

std::span<const std::string_view> WordsOf(const TimeFormatItem& item) {
  static constexpr std::string_view kWeekdays[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                   "Friday", "Saturday", "Sunday"};
  static constexpr std::string_view kEras[] = {"AD", "BC", "A.D.", "B.C."};
  static constexpr std::string_view kMeridiems[] = {"AM", "PM", "A.M.", "P.M."};
  switch (item.part) {
    case TimePart::kMonthName:
      return kMonthNames;
    case TimePart::kWeekdayName:
      return kWeekdays;
    case TimePart::kEra:
      return std::span(kEras).subspan(item.width - 2, 2);
    case TimePart::kMeridiem:
      return std::span(kMeridiems).subspan(item.width - 2, 2);
    default:
      return {};
  }
}

TimeWriter::TimeWriter(std::string_view format) : items_(ParseTimeFormat(format)) {
  for (const TimeFormatItem& item : items_) resolution_ = std::min(resolution_, Resolution(item.part));
}

void TimeWriter::Rewrite(int64_t time, int64_t offset, const TimeZone* zone) {
  const int64_t local = time + offset;
  const CivilDate date = DateOf(local);
  const int64_t clock = FloorMod(local, kDay);
  text_.clear();
  for (const TimeFormatItem& item : items_) {
    if (item.part == TimePart::kLiteral) {
      for (const char c : item.text) text_ += c;
    } else if (item.part >= TimePart::kZoneName) {
      AppendZone(text_, item, time, offset, zone);
    } else if (item.part >= TimePart::kEra && item.part <= TimePart::kMeridiem) {
      AppendWord(text_, item, WordsOf(item)[ValueOf(item, date, local, clock)]);
    } else {
      AppendNumber(text_, item, ValueOf(item, date, local, clock));
    }
  }
  if (resolution_ == 0) return;
  valid_from_ = local - clock % resolution_;
  valid_until_ = valid_from_ + resolution_;
}

}  // namespace tailrace
