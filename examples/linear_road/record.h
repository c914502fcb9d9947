#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace linear_road {

inline constexpr int kSegments = 100;
inline constexpr int kFeetInSegment = 5280;
inline constexpr int kEntryLane = 0;
inline constexpr int kExitLane = 4;

enum Type : uint8_t { kReport = 0, kBalance = 2, kDailySpend = 3, kTravelTime = 4 };

// Four digits at a time from a table, since the driver shares its cores with the engine. It may write past the end.
inline char* WriteNumber(int number, char* to) {
  constexpr int kTableSize = 10'000;
  static constexpr auto kDigits = [] {
    std::array<char, size_t{4} * (kTableSize + 1)> digits{};
    for (int at = 0; at < 4 * kTableSize; ++at)
      digits[at] = static_cast<char>('0' + at / 4 / std::array{1000, 100, 10, 1}[at % 4] % 10);
    return digits;
  }();
  const auto write = [&](int part, int size) { return std::copy_n(&kDigits[4 * part + 4 - size], 4, to) - 4 + size; };
  const auto size_of = [](int part) { return 1 + int{part > 9} + int{part > 99} + int{part > 999}; };
  *to = '-';
  to += number < 0 ? 1 : 0;
  number = std::abs(number);
  if (number < kTableSize) return write(number, size_of(number));
  if (number >= kTableSize * kTableSize) return std::to_chars(to, to + 10, number).ptr;
  to = write(number / kTableSize, size_of(number / kTableSize));
  return write(number % kTableSize, 4);
}

// As one line of CSV.
template <std::same_as<int>... Fields>
[[gnu::flatten]] void AppendLine(std::string& out, Fields... fields) {
  std::array<char, 12 * sizeof...(fields) + 4> line;
  char* end = line.data();
  ((end = WriteNumber(fields, end), *end++ = ','), ...);
  end[-1] = '\n';
  out.append(line.data(), end - line.data());
}

// What a record does not use is -1. The fields of a travel time are all left so, since nobody answers it.
struct Record {
  int Seg() const { return pos < 0 ? -1 : pos / kFeetInSegment; }
  void AppendTo(std::string& out) const {
    AppendLine(out, int{type}, time, vid, spd, xway, lane, dir, Seg(), pos, qid, -1, -1, -1, -1, day);
  }

  Type type;
  int time;
  int vid;
  int spd = -1;
  int xway = -1;
  int lane = -1;
  int dir = -1;
  int pos = -1;
  int qid = -1;
  int day = -1;
};

}  // namespace linear_road
