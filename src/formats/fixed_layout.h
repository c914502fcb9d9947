#pragma once

#include <bit>
#include <string_view>

#include "base/calendar.h"
#include "base/text.h"
#include "base/time_zone.h"
#include "data/decimal.h"

// Parsers for the usual spellings of values, eight digits at a time. Each says false for any other text, valid or not,
// and leaves it to ParseValue. They read up to 8 bytes before the text.
namespace tailrace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t EachByte(uint8_t byte) { return 0x0101010101010101 * byte; }
constexpr bool EachByteIsBelowTen(uint64_t word) { return ((word | (word + EachByte(0x76))) & EachByte(0x80)) == 0; }

// The `count` digits, from 1 to 8, that stop before `end`.
[[gnu::always_inline]] inline bool ReadUpToEightDigits(const char* end, size_t count, uint64_t& value) {
  const uint64_t digits = (LoadUnaligned<uint64_t>(end - 8) ^ EachByte('0')) & (UINT64_MAX << (64 - 8 * count));
  const uint64_t pairs = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
  const uint64_t fours = (pairs * 100 + (pairs >> 16)) & 0x0000FFFF0000FFFF;
  value = static_cast<uint32_t>(fours * 10000 + (fours >> 32));
  return EachByteIsBelowTen(digits);
}

// From 1 to 19 digits.
[[gnu::always_inline]] inline bool ReadDigits(std::string_view text, uint64_t& value) {
  const char* end = text.data() + text.size();
  if (text.size() - 1 < 8) return ReadUpToEightDigits(end, text.size(), value);
  if (text.empty() || text.size() > 19) return false;
  size_t left = (text.size() - 1) / 8 * 8;
  bool valid = ReadUpToEightDigits(end - left, text.size() - left, value);
  for (; left > 0; left -= 8) {
    uint64_t part = 0;
    valid &= ReadUpToEightDigits(end - left + 8, 8, part);
    value = value * 100'000'000 + part;
  }
  return valid;
}

inline bool TakeMinus(std::string_view& text) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  return negative;
}

class QuickInteger {
 public:
  explicit QuickInteger(Type type) : max_(type.IntegerMax()) {}

  bool operator()(std::string_view text, int64_t& value) const {
    const bool negative = TakeMinus(text);
    uint64_t magnitude = 0;
    if (!ReadDigits(text, magnitude) || magnitude > max_) return false;
    value = static_cast<int64_t>(negative ? -magnitude : magnitude);
    return true;
  }

 private:
  uint64_t max_;
};

// Digits, with no more places than the type has.
class QuickDecimal {
 public:
  explicit QuickDecimal(Type type) : scale_(type.scale), whole_limit_(kPowersOfTen[type.precision - type.scale]) {}

  bool operator()(std::string_view text, Int128& value) const {
    const bool negative = TakeMinus(text);
    size_t places = scale_;
    if (places >= text.size() || text[text.size() - places - 1] != '.') {
      const size_t point = text.rfind('.');
      places = point == std::string_view::npos ? 0 : text.size() - point - 1;
    }
    uint64_t whole = 0;
    uint64_t fraction = 0;
    if (places > 0) {
      if (places > scale_ || !ReadDigits(text.substr(text.size() - places), fraction)) return false;
      text.remove_suffix(places + 1);
    }
    if (!ReadDigits(text, whole) || whole >= whole_limit_) return false;
    const Int128 magnitude = whole * kPowersOfTen[scale_] + fraction * kPowersOfTen[scale_ - places];
    value = negative ? -magnitude : magnitude;
    return true;
  }

 private:
  size_t scale_;
  Int128 whole_limit_;
};

// YYYY-MM-DD, and for the timestamps then perhaps [ T]HH:MM:SS[.ffffff][Z|+HH|+HH:MM].
class QuickTime {
 public:
  QuickTime(Type type, const TimeZone& zone)
      : max_size_(type.id == TypeId::kDate ? kDateSize : SIZE_MAX),
        zone_(type.id == TypeId::kTimestampTz ? zone : TimeZone()) {}

  [[gnu::always_inline]] bool operator()(std::string_view text, int64_t& value) {
    if (text.size() < kDateSize || text.size() > max_size_) return false;
    // Neighbouring events are nearly always of one day.
    if (std::memcmp(text.data(), date_.data(), kDateSize) != 0 && !ReadDate(text)) return false;
    value = midnight_;
    if (text.size() > kDateSize) {
      if (text.size() < kDateTimeSize || (text[kDateSize] != ' ' && text[kDateSize] != 'T')) return false;
      if (!AddTime(text.data() + kDateSize + 1, value)) return false;
      text.remove_prefix(kDateTimeSize);
      if (text.starts_with('.') && !AddFraction(text, value)) return false;
      if (!text.empty()) return text == "Z" || SubtractOffset(text, value);
    }
    if (!zone_.IsUtc()) value = zone_.ToInstant(value);
    return true;
  }

 private:
  static constexpr size_t kDateSize = 10;
  static constexpr size_t kDateTimeSize = 19;

  bool ReadDate(std::string_view text) {
    uint64_t year = 0;
    uint64_t month = 0;
    uint64_t day = 0;
    if (text[4] != '-' || text[7] != '-' || !ReadDigits(text.substr(0, 4), year) ||
        !ReadDigits(text.substr(5, 2), month) || !ReadDigits(text.substr(8, 2), day)) {
      return false;
    }
    const CivilDate date{static_cast<int64_t>(year), static_cast<int>(month), static_cast<int>(day)};
    if (year == 0 || month == 0 || month > 12 || day == 0 || date.day > DaysInMonth(date.year, date.month)) {
      return false;
    }
    text.copy(date_.data(), kDateSize);
    midnight_ = Midnight(date);
    return true;
  }

  static bool AddTime(const char* text, int64_t& value) {
    constexpr uint64_t kColons = 0x0000FF0000FF0000;
    const uint64_t digits = LoadUnaligned<uint64_t>(text) ^ LoadUnaligned<uint64_t>("00:00:00");
    const uint64_t pairs = digits * 10 + (digits >> 8);
    const uint64_t hour = pairs & 0xFF;
    const uint64_t minute = pairs >> 24 & 0xFF;
    const uint64_t second = pairs >> 48 & 0xFF;
    value += static_cast<int64_t>((hour * 60 + minute) * 60 + second) * kSecond;
    return EachByteIsBelowTen(digits) && (digits & kColons) == 0 && hour < 24 && minute < 60 && second < 60;
  }

  // Removes the point and the digits.
  static bool AddFraction(std::string_view& text, int64_t& value) {
    constexpr size_t kPlaces = 6;
    size_t places = text.size() - 1;
    uint64_t fraction = 0;
    if (places > kPlaces || !ReadDigits({text.data() + 1, places}, fraction)) {
      places = 0;
      while (places + 1 < text.size() && IsDigit(text[places + 1])) ++places;
      if (places > kPlaces || !ReadDigits({text.data() + 1, places}, fraction)) return false;
    }
    value += static_cast<int64_t>(fraction) * static_cast<int64_t>(kPowersOfTen[kPlaces - places]);
    text.remove_prefix(places + 1);
    return true;
  }

  static bool SubtractOffset(std::string_view text, int64_t& value) {
    uint64_t hours = 0;
    uint64_t minutes = 0;
    if (text.size() != 3 && (text.size() != 6 || text[3] != ':' || !ReadDigits(text.substr(4), minutes))) return false;
    if ((text[0] != '+' && text[0] != '-') || !ReadDigits(text.substr(1, 2), hours)) return false;
    value -= static_cast<int64_t>(hours * 60 + minutes) * (text[0] == '-' ? -kMinute : kMinute);
    return hours <= 15 && minutes < 60;
  }

  size_t max_size_;
  TimeZone zone_;
  std::array<char, kDateSize + 1> date_{"1970-01-01"};
  int64_t midnight_ = 0;
};

}  // namespace tailrace
