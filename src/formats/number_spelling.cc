#include "formats/number_spelling.h"

#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"

namespace tailrace {
namespace {

[[gnu::always_inline]] inline bool TakePrefix(std::string_view& text, std::string_view prefix) {
  if (text.empty() || text[0] != prefix[0] || (prefix.size() > 1 && !text.starts_with(prefix))) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, IsDigit));
  text.remove_prefix(digits.size());
  return digits;
}

// Gives '\0' if there is none.
char TakeGroupSeparator(std::string_view& text, char mark) {
  if (text.empty() || text[0] == mark || IsLetter(text[0])) return '\0';
  if (TakePrefix(text, ",")) return ',';
  if (TakePrefix(text, ".")) return '.';
  if (TakePrefix(text, "'") || TakePrefix(text, "\u2019")) return '\'';
  for (const std::string_view space : {" ", "\u00A0", "\u202F", "\u2009"}) {
    if (TakePrefix(text, space)) return ' ';
  }
  return '\0';
}

// The digits before the mark, in groups of three. In India all groups but the last are of two.
bool TakeWholePart(std::string_view& text, char mark, SpelledNumber& number) {
  const std::string_view first = TakeDigits(text);
  number.plain += first;
  number.has_leading_zero = first.size() > 1 && first[0] == '0';
  size_t last_size = 0;
  bool in_pairs = false;
  for (char separator = TakeGroupSeparator(text, mark); separator != '\0'; separator = TakeGroupSeparator(text, mark)) {
    const std::string_view group = TakeDigits(text);
    if (number.group == '\0') {
      in_pairs = group.size() == 2 && separator == ',';
      if (first.empty() || first[0] == '0' || first.size() > (in_pairs ? 2 : 3)) return false;
    } else if (separator != number.group || last_size != (in_pairs ? 2 : 3)) {
      return false;
    }
    number.group = separator;
    number.plain += group;
    last_size = group.size();
  }
  return number.group == '\0' || last_size == 3;
}

void CountDigits(std::string_view whole, std::string_view fraction, SpelledNumber& number) {
  const auto digit = [&](size_t i) { return i < whole.size() ? whole[i] : fraction[i - whole.size()]; };
  size_t first = 0;
  size_t end = whole.size() + fraction.size();
  while (first < end && digit(first) == '0') ++first;
  if (first == end) return;
  while (digit(end - 1) == '0') --end;
  number.whole_digits = static_cast<int>(whole.size() - std::min(first, whole.size()));
  number.significant_digits = static_cast<int>(end - first);
  number.places = static_cast<int>(end) - static_cast<int>(whole.size());
}

}  // namespace

std::optional<SpelledNumber> ReadNumber(std::string_view text, char mark, std::optional<char> thousands) {
  constexpr int64_t kLargestExponent = 1'000'000;
  SpelledNumber number;
  text = Trim(text);
  number.has_plus = TakePrefix(text, "+");
  if (!number.has_plus && (TakePrefix(text, "-") || TakePrefix(text, "\u2212"))) number.plain = "-";
  const size_t sign = number.plain.size();
  if (!TakeWholePart(text, mark, number)) return std::nullopt;
  if (number.group != '\0' && number.group != thousands.value_or(number.group)) return std::nullopt;

  number.has_mark = TakePrefix(text, {&mark, 1});
  const std::string_view fraction = TakeDigits(text);
  // ",5" and "5," are more likely pieces of a list.
  if (number.has_mark && mark == ',' && (fraction.empty() || number.plain.size() == sign)) return std::nullopt;
  if (number.plain.size() == sign && fraction.empty()) return std::nullopt;
  CountDigits(std::string_view(number.plain).substr(sign), fraction, number);
  if (number.has_mark) number.plain.append(".").append(fraction);
  if (text.empty()) return number;

  const std::optional<int64_t> exponent = ParseInteger(text.substr(1));
  if (ToLower(text[0]) != 'e' || !exponent || IsSpace(text[1])) return std::nullopt;
  number.exponent = static_cast<int>(std::clamp(*exponent, -kLargestExponent, kLargestExponent));
  number.plain += text;
  return number;
}

NumberReadings::NumberReadings(std::string_view text, std::optional<char> thousands)
    : point(ReadNumber(text, '.', thousands)) {
  // Most numbers show by their point, or by having none, what the other reading is.
  if (point && !point->has_mark && point->group != ',') {
    comma = point;
  } else if (!point || !point->has_mark || text.size() - text.rfind('.') > 3) {
    comma = ReadNumber(text, ',', thousands);
  }
}

}  // namespace tailrace
