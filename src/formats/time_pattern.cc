#include "formats/time_pattern.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/time_scanner.h"

namespace tailrace {
namespace {

using Part = TimePattern::Part;

constexpr std::pair<std::string_view, Part> kPercentFields[] = {
    {"Y", Part::kYear},         {"y", Part::kShortYear},    {"m", Part::kMonth},    {"bBh", Part::kMonthName},
    {"de", Part::kDayNumber},   {"j", Part::kDayOfYear},    {"aA", Part::kWeekday}, {"HIkl", Part::kHourNumber},
    {"M", Part::kMinuteNumber}, {"S", Part::kSecondNumber}, {"zZ", Part::kZone},    {"pP", Part::kMeridiem},
    {"fgnNL", Part::kFraction},
};
constexpr std::pair<char, std::string_view> kPercentShorthands[] = {
    {'F', "%Y-%m-%d"}, {'T', "%H:%M:%S"}, {'R', "%H:%M"}, {'D', "%m/%d/%y"}, {'r', "%I:%M:%S %p"}};

// In any case, and the longer before the shorter. MM, SS and HH depend on their neighbours.
constexpr std::pair<std::string_view, Part> kLetterFields[] = {
    {"yyyy", Part::kYear},       {"uuuu", Part::kYear},     {"yy", Part::kShortYear},  {"month", Part::kMonthName},
    {"mmmm", Part::kMonthName},  {"mmm", Part::kMonthName}, {"mon", Part::kMonthName}, {"mm", Part::kMonth},
    {"mi", Part::kMinuteNumber}, {"ms", Part::kFraction},   {"m", Part::kMonth},       {"day", Part::kWeekday},
    {"dy", Part::kWeekday},      {"eeee", Part::kWeekday},  {"eee", Part::kWeekday},   {"ddd", Part::kDayOfYear},
    {"dd", Part::kDayNumber},    {"d", Part::kDayNumber},   {"th", Part::kOrdinal},    {"hh24", Part::kHourNumber},
    {"hh12", Part::kHourNumber}, {"hh", Part::kHourNumber}, {"h", Part::kHourNumber},  {"ss", Part::kSecondNumber},
    {"s", Part::kSecondNumber},  {"us", Part::kFraction},   {"f", Part::kFraction},    {"am/pm", Part::kMeridiem},
    {"a.m.", Part::kMeridiem},   {"p.m.", Part::kMeridiem}, {"am", Part::kMeridiem},   {"pm", Part::kMeridiem},
    {"a", Part::kMeridiem},      {"tzh:tzm", Part::kZone},  {"tzhtzm", Part::kZone},   {"tzh", Part::kZone},
    {"tz", Part::kZone},         {"of", Part::kZone},       {"z", Part::kZone},        {"x", Part::kZone},
};

[[noreturn]] void ThrowUnknownField(std::string_view field) {
  throw Error(sqlstate::kBadParameter, "{} is no field of a time format", Excerpt(field, 20))
      .WithHint("Write a format such as '%d/%m/%Y %H:%M' or 'DD/MM/YYYY HH24:MI', with other letters in quotes.");
}

bool ReadItem(const TimePattern::Item& item, TimeScanner& scanner) {
  TimeFields& fields = scanner.fields;
  switch (item.part) {
    case Part::kLiteral:
      return item.literal == ' ' ? scanner.Spaces() : scanner.Accept({&item.literal, 1});
    case Part::kYear:
      return scanner.Digits(4, 4, fields.year);
    case Part::kShortYear:
      return scanner.ShortYear();
    case Part::kMonth:
      return scanner.Digits(1, 2, fields.month);
    case Part::kMonthName:
      return scanner.MonthName();
    case Part::kDayNumber:
      return scanner.Digits(1, 2, fields.day);
    case Part::kDayOfYear:
      return scanner.Digits(1, 3, fields.day_of_year.emplace());
    case Part::kWeekday:
      return scanner.Weekday();
    case Part::kOrdinal:
      return scanner.Ordinal();
    case Part::kHourNumber:
      return fields.has_time = scanner.Digits(1, 2, fields.hour);
    case Part::kMinuteNumber:
      return scanner.Digits(1, 2, fields.minute);
    case Part::kSecondNumber:
      return scanner.Digits(1, 2, fields.second);
    case Part::kFraction:
      return scanner.Fraction();
    case Part::kMeridiem:
      return scanner.Meridiem();
    case Part::kZone:
      return scanner.Zone();
  }
  TR_UNREACHABLE();
}

}  // namespace

TimePattern::TimePattern(std::string_view format) {
  format = Trim(format);
  if (format.find('%') != std::string_view::npos) {
    AddPercentFields(format);
  } else {
    AddLetterFields(format);
  }
  const auto same_space = [](Item a, Item b) { return a.literal == ' ' && b.literal == ' '; };
  items_.erase(std::unique(items_.begin(), items_.end(), same_space), items_.end());

  const auto has = [&](Part part) { return Find(part) < items_.size(); };
  const bool has_day = has(Part::kDayOfYear) || (has(Part::kDayNumber) && (has(Part::kMonth) || has(Part::kMonthName)));
  const bool has_month = has(Part::kDayOfYear) || has(Part::kMonth) || has(Part::kMonthName);
  if (!(has(Part::kYear) || has(Part::kShortYear)) || !has_month || (has(Part::kHourNumber) && !has_day)) {
    throw Error(sqlstate::kBadParameter, "the time format {} does not give a whole date", Excerpt(format))
        .WithHint("Read the column as TEXT, and add what is missing in a computed column with to_timestamp.");
  }
  for (size_t i = 0; i < items_.size(); ++i) {
    if (items_[i].part == Part::kLiteral || Find(items_[i].part) == i) continue;
    throw Error(sqlstate::kBadParameter, "the time format {} has a field twice", Excerpt(format));
  }
}

void TimePattern::AddPercentFields(std::string_view format) {
  for (size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%' || format.substr(i).starts_with("%%")) {
      items_.push_back({Part::kLiteral, format[i]});
      i += format[i] == '%' ? 1 : 0;
      continue;
    }
    const size_t start = i;
    i = format.find_first_not_of("-_:0123456789", i + 1);  // Flags and widths matter only to a writer.
    if (i == std::string_view::npos) ThrowUnknownField(format.substr(start));
    const char letter = format[i];
    const auto* shorthand = std::ranges::find(kPercentShorthands, letter, &std::pair<char, std::string_view>::first);
    const auto* field =
        std::ranges::find_if(kPercentFields, [&](const auto& known) { return known.first.find(letter) != SIZE_MAX; });
    if (shorthand != std::end(kPercentShorthands)) {
      AddPercentFields(shorthand->second);
    } else if (field != std::end(kPercentFields)) {
      items_.push_back({field->second});
    } else {
      ThrowUnknownField(format.substr(start, i + 1 - start));
    }
  }
}

void TimePattern::AddLetterFields(std::string_view format) {
  Part previous = Part::kLiteral;
  while (!format.empty()) {
    if (format[0] == '"' || format[0] == '\'') {
      const size_t close = std::min(format.find(format[0], 1), format.size());
      for (const char c : format.substr(1, close - 1)) items_.push_back({Part::kLiteral, c});
      format.remove_prefix(std::min(close + 1, format.size()));
      continue;
    }
    if (EqualsIgnoringCase(format.substr(0, 2), "fm")) format.remove_prefix(2);
    if (format.empty()) break;
    const bool iso_t = format[0] == 'T' && format.size() > 2 && EqualsIgnoringCase(format.substr(1, 2), "hh");
    if (!IsLetter(format[0]) || iso_t) {
      items_.push_back({Part::kLiteral, format[0]});
      format.remove_prefix(1);
      continue;
    }
    const auto* field = std::ranges::find_if(kLetterFields, [&](const auto& known) {
      return EqualsIgnoringCase(format.substr(0, known.first.size()), known.first);
    });
    if (field == std::end(kLetterFields)) ThrowUnknownField(format);
    Part part = field->second;
    if (part == Part::kMonth && previous == Part::kHourNumber) part = Part::kMinuteNumber;
    if (part == Part::kSecondNumber && previous == Part::kSecondNumber) part = Part::kFraction;
    format.remove_prefix(field->first.size());
    // These take any length: SSS, FF6, XXX.
    while ((part == Part::kFraction || part == Part::kZone) && !format.empty() &&
           (ToLower(format[0]) == field->first[0] || IsDigit(format[0]))) {
      format.remove_prefix(1);
    }
    items_.push_back({previous = part});
  }
}

size_t TimePattern::Find(Part part) const { return std::ranges::find(items_, part, &Item::part) - items_.begin(); }

std::optional<WrittenTime> TimePattern::Read(std::string_view text, const TimeZone& session) const {
  TimeScanner scanner(Trim(text));
  const bool matches = std::ranges::all_of(items_, [&](const Item& item) { return ReadItem(item, scanner); });
  return matches && scanner.AtEnd() ? scanner.fields.Assemble(session) : std::nullopt;
}

bool TimePattern::HasDayBetweenYearAndMonth() const {
  return Find(Part::kYear) < Find(Part::kDayNumber) && Find(Part::kDayNumber) < Find(Part::kMonth) &&
         Find(Part::kMonth) < items_.size();
}

DateOrder TimePattern::Order() const {
  const size_t year = std::min(Find(Part::kYear), Find(Part::kShortYear));
  if (year < std::min(Find(Part::kDayNumber), Find(Part::kMonth))) {
    return year == Find(Part::kShortYear) ? DateOrder::kYearInDoubt : DateOrder::kEither;
  }
  if (std::max(Find(Part::kDayNumber), Find(Part::kMonth)) > year) return DateOrder::kEither;
  return Find(Part::kDayNumber) < Find(Part::kMonth) ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
}

}  // namespace tailrace
