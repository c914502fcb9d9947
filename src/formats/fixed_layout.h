#pragma once

#include <bit>
#include <string_view>

#include "base/calendar.h"
#include "base/text.h"
#include "base/time_zone.h"
#include "data/decimal.h"
#include "formats/epoch.h"

// Parsers for the usual spellings of values, eight digits at a time. Each says false for any other text, valid or not,
// and leaves it to CellReader. They read up to 8 bytes before the text.
namespace tailrace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t EachByte(uint8_t byte) { return uint64_t{0x0101010101010101} * byte; }
constexpr bool EachByteIsBelowTen(uint64_t word) { return ((word | (word + EachByte(0x76))) & EachByte(0x80)) == 0; }

// Each byte is a digit's value, the first in the lowest.
constexpr uint64_t NumberOfEightDigits(uint64_t digits) {
  const uint64_t pairs = (digits * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF;
  const uint64_t fours = (pairs * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF;
  return fours * (uint64_t{10000} << 32 | 1) >> 32;
}

// The `count` digits, from 1 to 8, that stop before `end`.
[[gnu::always_inline]] inline bool ReadUpToEightDigits(const char* end, size_t count, uint64_t& value) {
  const uint64_t digits = (LoadUnaligned<uint64_t>(end - 8) ^ EachByte('0')) & (UINT64_MAX << (64 - 8 * count));
  value = NumberOfEightDigits(digits);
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

  [[gnu::always_inline]] bool operator()(std::string_view text, int64_t& value) const {
    uint64_t magnitude = 0;
    if (text.size() - 1 < 8 && ReadDigits(text, magnitude)) [[likely]] {
      value = static_cast<int64_t>(magnitude);
      return magnitude <= max_;
    }
    const bool negative = TakeMinus(text);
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
  QuickDecimal(Type type, char mark)
      : mark_(mark), scale_(type.scale), whole_limit_(kPowersOfTen[type.precision - type.scale]) {}

  [[gnu::always_inline]] bool operator()(std::string_view text, Int128& value) const {
    const bool negative = TakeMinus(text);
    size_t places = scale_;
    if (places >= text.size() || text[text.size() - places - 1] != mark_) {
      const size_t point = text.rfind(mark_);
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
  char mark_;
  size_t scale_;
  Int128 whole_limit_;
};

// A whole number of seconds, milliseconds or microseconds, for a time after 1970.
class QuickEpoch {
 public:
  explicit QuickEpoch(const Epoch& epoch)
      : micros_(epoch.is_local ? 0 : epoch.nanos / 1000),
        limit_(micros_ == 0 ? 0 : Midnight({10'000, 1, 1}) / micros_) {}

  [[gnu::always_inline]] bool operator()(std::string_view text, int64_t& value) const {
    uint64_t count = 0;
    if (!ReadDigits(text, count) || count >= limit_) return false;
    value = static_cast<int64_t>(count) * micros_;
    return value >= kFirstUsualTime;
  }

 private:
  int64_t micros_;
  uint64_t limit_;
};

// YYYY-MM-DD, and for the timestamps then perhaps [ T]HH:MM:SS[.ffffff][Z|+HH|+HH:MM].
class QuickTime {
 public:
  QuickTime(Type type, const TimeZone& zone)
      : has_time_(type.id != TypeId::kDate),
        zone_(type.id == TypeId::kTimestampTz ? zone : TimeZone()),
        is_utc_(zone_.IsUtc()) {}

  [[gnu::always_inline]] bool operator()(std::string_view text, int64_t& value) {
    if (text.size() >= kDateTimeSize && has_time_) {
      // Neighbouring events are nearly always of one minute.
      if (LoadUnaligned<UInt128>(text.data()) != minute_text_ && !ReadMinute(text)) return false;
      if (uint64_t micros = 0; ReadSecondsWithFraction(text, micros)) {
        value = minute_ + static_cast<int64_t>(micros);
        if (!is_utc_) value = zone_.ToInstant(value);
        return true;
      }
      const unsigned tens = static_cast<unsigned char>(text[17] - '0');
      const unsigned ones = static_cast<unsigned char>(text[18] - '0');
      if (text[16] != ':' || tens > 5 || ones > 9) return false;
      value = minute_ + (tens * 10 + ones) * kSecond;
      text.remove_prefix(kDateTimeSize);
      if (text.starts_with('.') && !AddFraction(text, value)) return false;
      if (!text.empty()) return text == "Z" || SubtractOffset(text, value);
    } else if (text.size() == kDateSize && ReadDate(text)) {
      value = midnight_;
    } else {
      return false;
    }
    if (!is_utc_) value = zone_.ToInstant(value);
    return true;
  }

 private:
  static constexpr size_t kDateSize = 10;
  static constexpr size_t kDateTimeSize = 19;
  static constexpr size_t kPlaces = 6;

  bool ReadDate(std::string_view text) {
    if (std::memcmp(text.data(), date_text_.data(), kDateSize) == 0) return true;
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
    text.copy(date_text_.data(), kDateSize);
    midnight_ = Midnight(date);
    return true;
  }

  [[gnu::noinline]] bool ReadMinute(std::string_view text) {
    uint64_t hour = 0;
    uint64_t minute = 0;
    if (!ReadDate(text) || (text[kDateSize] != ' ' && text[kDateSize] != 'T') || text[13] != ':' ||
        !ReadDigits(text.substr(11, 2), hour) || !ReadDigits(text.substr(14, 2), minute) || hour > 23 || minute > 59) {
      return false;
    }
    minute_text_ = LoadUnaligned<UInt128>(text.data());
    minute_ = midnight_ + static_cast<int64_t>(hour * 60 + minute) * kMinute;
    return true;
  }

  // Where the text ends with the fraction. With zeros after it, SS.ffffff is eight digits.
  [[gnu::always_inline]] static bool ReadSecondsWithFraction(std::string_view text, uint64_t& micros) {
    const size_t places = text.size() - kDateTimeSize - 1;
    if (places - 1 >= kPlaces || text[16] != ':' || text[kDateTimeSize] != '.') return false;
    const uint64_t fraction =
        (LoadUnaligned<uint64_t>(text.data() + text.size() - 8) ^ EachByte('0')) >> (64 - 8 * places);
    const uint64_t digits = fraction << 16 | (LoadUnaligned<uint16_t>(&text[17]) ^ (EachByte('0') & UINT16_MAX));
    micros = NumberOfEightDigits(digits);
    return EachByteIsBelowTen(digits) && micros < kMinute;
  }

  // Removes the point and the digits.
  [[gnu::always_inline]] static bool AddFraction(std::string_view& text, int64_t& value) {
    size_t places = 0;
    while (places + 1 < text.size() && IsDigit(text[places + 1])) ++places;
    uint64_t fraction = 0;
    if (places > kPlaces || !ReadDigits({text.data() + 1, places}, fraction)) return false;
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

  bool has_time_;
  TimeZone zone_;
  bool is_utc_;
  // The last date and the last minute that were read.
  std::array<char, kDateSize + 1> date_text_{"1970-01-01"};
  int64_t midnight_ = 0;
  UInt128 minute_text_ = LoadUnaligned<UInt128>("1970-01-01 00:00");
  int64_t minute_ = 0;
};

}  // namespace tailrace
