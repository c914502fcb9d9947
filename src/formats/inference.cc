#include "formats/inference.h"

#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace tailrace {

void TypeGuess::SeeCell(std::string_view text) {
  if (text.empty() || (seen_ & kText) != 0) return;
  text = Trim(text);
  if (EqualsIgnoringCase(text, "true") || EqualsIgnoringCase(text, "false")) {
    seen_ |= kBoolean;
  } else if (text == "NaN" || text == "Infinity" || text == "-Infinity") {
    seen_ |= kNotFinite;
  } else {
    seen_ |= LooksLikeNumber(text) ? KindOfNumber(text) : KindOfString(text);
  }
}

void TypeGuess::SeeString(std::string_view text) {
  if ((seen_ & kText) == 0) seen_ |= LooksLikeNumber(text) ? kText : KindOfString(text);
}

TypeGuess::Kind TypeGuess::KindOfNumber(std::string_view text) {
  const std::string_view digits = text.substr(text[0] == '-' || text[0] == '+' ? 1 : 0);
  if (digits.size() > 1 && digits[0] == '0' && IsDigit(digits[1])) return kText;  // A code, such as 007.
  if (!LooksLikeInteger(text)) return ParseDouble(text) ? kFloat : kText;
  if (text[0] == '+' || digits.size() > kMaxPrecision) return kText;  // With a plus, likely a telephone number.
  const std::optional<int64_t> value = ParseInteger(text);
  if (!value) return kHugeInteger;
  constexpr int64_t kExactInDouble = int64_t{1} << 53;
  return *value >= -kExactInDouble && *value <= kExactInDouble ? kShortInteger : kLongInteger;
}

TypeGuess::Kind TypeGuess::KindOfString(std::string_view text) {
  // Of all that ParseTimestamp takes, only these leave no doubt: 2024.1.2 may be a version, and "epoch" a word.
  if (text.size() < 8 || !IsDigit(text[0]) || text[4] == '.') return kText;
  const std::optional<WrittenTime> time = ParseTimestamp(text);
  if (!time) return kText;
  if (!time->has_time) return time->offset ? kText : kDate;
  return time->offset ? kTimestampTz : kTimestamp;
}

Type TypeGuess::Result() const {
  const auto only = [&](unsigned kinds) { return (seen_ & ~kinds) == 0; };
  if ((seen_ & kNested) != 0) return TypeId::kJsonb;
  if (only(kNotFinite)) return TypeId::kText;
  if (only(kBoolean)) return TypeId::kBoolean;
  if (only(kShortInteger | kLongInteger)) return TypeId::kBigInt;
  if (only(kShortInteger | kLongInteger | kHugeInteger)) return Type::Decimal(kMaxPrecision, 0);
  if (only(kShortInteger | kFloat | kNotFinite)) return TypeId::kDouble;
  if (only(kDate)) return TypeId::kDate;
  if (only(kDate | kTimestamp)) return TypeId::kTimestamp;
  if (only(kDate | kTimestamp | kTimestampTz)) return TypeId::kTimestampTz;
  return TypeId::kText;
}

std::vector<std::string> UniqueNames(std::vector<std::string> names) {
  // A name that is made up must not take one that is written further on.
  std::unordered_set<std::string> taken;
  std::vector<size_t> unnamed;
  for (size_t i = 0; i < names.size(); ++i) {
    names[i] = EscapeInvalidUtf8(names[i]);
    if (names[i].empty() || !taken.insert(ToLower(names[i])).second) unnamed.push_back(i);
  }
  std::unordered_map<std::string, int> repeats;
  for (const size_t i : unnamed) {
    const std::string stem = names[i].empty() ? fmt::format("column{}", i + 1) : names[i];
    names[i] = stem;
    while (!taken.insert(ToLower(names[i])).second) names[i] = fmt::format("{}_{}", stem, ++repeats[stem] + 1);
  }
  return names;
}

void ThrowNoColumns() {
  throw Error(sqlstate::kBadRecord, "there is nothing to infer columns from")
      .WithHint("Declare the columns with CREATE STREAM.");
}

}  // namespace tailrace
