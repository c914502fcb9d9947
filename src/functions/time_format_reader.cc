#include <algorithm>
#include <array>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "data/decimal.h"
#include "functions/time_format.h"

namespace tailrace {
namespace {

bool IsSeparator(char c) { return c >= ' ' && c <= '~' && !IsLetter(c) && !IsDigit(c); }

// One text, read item by item into fields that are then put together.
class Reading {
 public:
  explicit Reading(std::string_view text) : text_(text), rest_(text) {}
  bool AtEnd() const { return rest_.empty(); }

  void Read(const TimeFormatItem& item, const TimeFormatItem* next) {
    if (item.part == TimePart::kLiteral) return SkipLiteral(item.text);
    if (item.part == TimePart::kZoneName || item.part == TimePart::kOffset) {
      throw Error(sqlstate::kNotSupported, "formatting field \"{}\" is only supported in to_char", item.text);
    }
    SkipSpaces();
    if (!WordsOf(item).empty()) {
      const bool is_month = item.part == TimePart::kMonthName;
      Set(is_month ? TimePart::kMonth : item.part, Word(item) + (is_month ? 1 : 0));
    } else {
      // With no separator before the next number, only its width tells where this one ends.
      const bool abuts =
          next != nullptr && (next->part == TimePart::kLiteral ? IsDigit(next->text[0]) : WordsOf(*next).empty());
      ReadNumber(item, abuts && !item.trimmed && item.suffix.empty() && item.width > 0);
    }
    SkipSpaces();
  }

  WrittenTime Assemble() const {
    WrittenTime written{.local = Day() + Clock(), .has_time = true};
    if (Field(TimePart::kOffsetHour) || Field(TimePart::kOffsetMinute)) {
      const int64_t offset =
          InRange(TimePart::kOffsetHour, 0, 15) * kHour + InRange(TimePart::kOffsetMinute, 0, 59) * kMinute;
      written.offset = west_ ? -offset : offset;
    }
    return written;
  }

 private:
  [[noreturn]] void ThrowInvalid(const TimeFormatItem& item) const {
    throw Error(sqlstate::kBadDatetime, "invalid value {} for \"{}\" in {}", Excerpt(rest_), item.text, Excerpt(text_));
  }

  [[noreturn]] void ThrowOutOfRange() const {
    throw Error(sqlstate::kDatetimeOverflow, "date/time field value out of range: {}", Excerpt(text_));
  }

  const std::optional<int64_t>& Field(TimePart part) const { return fields_[static_cast<size_t>(part)]; }

  void Set(TimePart part, int64_t value) {
    if (Field(part).value_or(value) != value) {
      throw Error(sqlstate::kBadDatetime, "conflicting values for one field in {}", Excerpt(text_));
    }
    fields_[static_cast<size_t>(part)] = value;
  }

  // A field that is absent, or zero, has its least value.
  int64_t InRange(TimePart part, int64_t least, int64_t greatest) const {
    const int64_t value = Field(part).value_or(0);
    if (value < 0 || value > greatest) ThrowOutOfRange();
    return std::max(value, least);
  }

  void SkipSpaces() {
    while (!AtEnd() && IsSpace(rest_[0])) rest_.remove_prefix(1);
  }

  void SkipLiteral(std::string_view literal) {
    if (literal.size() == 1 && IsSeparator(literal[0])) {
      // Spaces after a field are gone already, and a space in the format stands for them.
      const bool after_space = rest_.size() < text_.size() && IsSpace(rest_.data()[-1]);
      if (IsSeparator(rest_[0]) && !(after_space && literal == " ")) rest_.remove_prefix(1);
    } else {
      rest_.remove_prefix(CharacterOffset(rest_, CharacterCount(literal)));
    }
  }

  int64_t Word(const TimeFormatItem& item) {
    const std::span<const std::string_view> words = WordsOf(item);
    for (size_t i = 0; i < words.size(); ++i) {
      const std::string_view word = words[i].substr(0, item.width);
      if (!EqualsIgnoringCase(rest_.substr(0, word.size()), word)) continue;
      rest_.remove_prefix(word.size());
      return static_cast<int64_t>(i);
    }
    ThrowInvalid(item);
  }

  void ReadNumber(const TimeFormatItem& item, bool fixed_width) {
    constexpr size_t kMaxDigits = 9;
    const bool negative = rest_.starts_with('-');
    const bool has_sign = negative || rest_.starts_with('+');
    // A separator may have swallowed the sign of an offset.
    const bool after_minus = rest_.size() < text_.size() && rest_.data()[-1] == '-';
    if (has_sign) rest_.remove_prefix(1);
    size_t digits = 0;
    int64_t value = 0;
    for (; digits < rest_.size() && IsDigit(rest_[digits]) && !(fixed_width && digits == item.width); ++digits) {
      if (digits == kMaxDigits) ThrowOutOfRange();
      value = value * 10 + (rest_[digits] - '0');
    }
    if (digits == 0 || (fixed_width && digits < item.width)) ThrowInvalid(item);
    rest_.remove_prefix(std::min(digits + item.suffix.size(), rest_.size()));

    if (item.part == TimePart::kOffsetHour) {
      west_ = has_sign ? negative : after_minus;
    } else if (negative) {
      value = -value;
    } else if (item.part == TimePart::kFraction) {
      const size_t places = std::min(digits, item.text.size() == 2 ? item.width : 6);
      value *= static_cast<int64_t>(kPowersOfTen[6 - places]);
    } else if ((item.part == TimePart::kYear || item.part == TimePart::kIsoYear) && item.width < 4 && digits < 4) {
      value += value < 70 || (value >= 100 && value < 520) ? 2000 : value < 100 ? 1900 : 1000;  // The nearest to 2020.
    }
    Set(item.part, value);
  }

  int64_t Day() const {
    if (Field(TimePart::kJulianDay)) {
      return (InRange(TimePart::kJulianDay, 0, kMaxTime / kDay + kJulianDayOf1970) - kJulianDayOf1970) * kDay;
    }
    int64_t year = Field(TimePart::kYear).value_or(Field(TimePart::kIsoYear).value_or(0));
    if (Field(TimePart::kEra) == 1) year = -year;
    if (year < 0) ++year;
    if (std::abs(year) > kMaxYear) ThrowOutOfRange();
    if (Field(TimePart::kIsoWeek)) {
      const int64_t first_monday = ThursdayOfWeek(Midnight({year, 1, 4})) - 3 * kDay;
      return first_monday + (7 * InRange(TimePart::kIsoWeek, 1, 53) + InRange(TimePart::kIsoWeekday, 1, 7) - 8) * kDay;
    }
    if (Field(TimePart::kDayOfYear) && !Field(TimePart::kDayOfMonth)) {
      return Midnight({year, 1, 1}) + (InRange(TimePart::kDayOfYear, 1, 337 + DaysInMonth(year, 2)) - 1) * kDay;
    }
    if (Field(TimePart::kWeekOfYear))
      return Midnight({year, 1, 1}) + 7 * (InRange(TimePart::kWeekOfYear, 1, 53) - 1) * kDay;
    const auto month = static_cast<int>(InRange(TimePart::kMonth, 1, 12));
    const int64_t day = Field(TimePart::kWeekOfMonth) ? 7 * InRange(TimePart::kWeekOfMonth, 1, 5) - 6
                                                      : InRange(TimePart::kDayOfMonth, 1, DaysInMonth(year, month));
    return Midnight({year, month, 1}) + (day - 1) * kDay;
  }

  int64_t Clock() const {
    int64_t hour = Field(TimePart::kHour12).value_or(Field(TimePart::kHour24).value_or(0));
    if (Field(TimePart::kHour12) || Field(TimePart::kMeridiem)) {
      if (hour < 1 || hour > 12) {
        throw Error(sqlstate::kBadDatetime, "hour \"{}\" is invalid for the 12-hour clock", hour)
            .WithHint("HH24 reads the 24-hour clock.");
      }
      hour = hour % 12 + 12 * Field(TimePart::kMeridiem).value_or(0);
    }
    if (hour < 0 || hour > 23) ThrowOutOfRange();
    const int64_t seconds =
        hour * 3600 + InRange(TimePart::kMinuteOfHour, 0, 59) * 60 + InRange(TimePart::kSecondOfMinute, 0, 59);
    return std::max(seconds, InRange(TimePart::kSecondOfDay, 0, 86399)) * kSecond +
           InRange(TimePart::kFraction, 0, kSecond - 1);
  }

  std::string_view text_;
  std::string_view rest_;
  std::array<std::optional<int64_t>, static_cast<size_t>(TimePart::kOffsetMinute) + 1> fields_;
  bool west_ = false;
};

}  // namespace

WrittenTime TimeFormatReader::Read(std::string_view text) const {
  Reading reading(text);
  for (size_t i = 0; i < items_.size() && !reading.AtEnd(); ++i) {
    reading.Read(items_[i], i + 1 < items_.size() ? &items_[i + 1] : nullptr);
  }
  return reading.Assemble();
}

}  // namespace tailrace
