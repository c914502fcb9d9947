#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

// Numbers as people write them: 1,234.5, 1.234,5, 1 234,5, 1'234.5, 12,34,567.
namespace tailrace {

struct SpelledNumber {
  // The places that it takes to write it exactly, without an exponent.
  int Places() const { return std::max(places - exponent.value_or(0), 0); }

  std::string plain;  // As PostgreSQL reads it.
  char group = '\0';  // What stood between the thousands. A space for any kind of space.
  bool has_mark = false;
  bool has_plus = false;
  bool has_leading_zero = false;  // 007, but not 0.7.
  int whole_digits = 0;
  int significant_digits = 0;
  int places = 0;  // Without trailing zeros, and so negative for 1200.
  std::optional<int> exponent;
};

// What the text is if `mark` is the decimal mark. `thousands` is the only separator allowed, or '\0' for none.
std::optional<SpelledNumber> ReadNumber(std::string_view text, char mark, std::optional<char> thousands);

// Both ways to read a text. 1,234 has two, and 1,5 has one.
struct NumberReadings {
  NumberReadings(std::string_view text, std::optional<char> thousands);
  bool Differ() const { return point && comma && point->plain != comma->plain; }

  std::optional<SpelledNumber> point;
  std::optional<SpelledNumber> comma;
};

}  // namespace tailrace
