#include "data/jsonb_number.h"

#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"
#include "data/ordered_bytes.h"

namespace tailrace {
namespace {

constexpr int64_t kMaxWholeDigits = 131072;
constexpr int64_t kMaxPlaces = 16383;
constexpr int kExponentBytes = 3;
constexpr int kPlacesBytes = 2;
constexpr int64_t kExponentBias = int64_t{1} << 23;

void AppendBigEndian(std::string& out, int64_t value, int bytes) {
  while (bytes-- > 0) out += static_cast<char>(value >> (8 * bytes));
}

int64_t ReadUnsigned(std::string_view bytes, char flip = 0) {
  int64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte ^ flip);
  return value;
}

[[noreturn]] void ThrowTooManyDigits(std::string_view text) {
  throw Error(sqlstate::kOutOfRange, "the number {} is out of range for type jsonb", Excerpt(text));
}

}  // namespace

void AppendJsonbNumber(std::string& out, std::string_view text) {
  const bool negative = text.starts_with('-');
  const size_t mark = std::ranges::find_if(text, [](char c) { return c == 'e' || c == 'E'; }) - text.begin();
  const std::optional<int64_t> shift = mark == text.size() ? 0 : ParseInteger(text.substr(mark + 1));
  if (!shift || *shift > INT32_MAX / 2 || *shift < INT32_MIN / 2) ThrowTooManyDigits(text);
  const std::string_view digits = text.substr(0, mark).substr(negative ? 1 : 0);
  const auto point = static_cast<int64_t>(std::min(digits.find('.'), digits.size()));
  const int64_t places = std::max<int64_t>(std::max<int64_t>(std::ssize(digits) - point - 1, 0) - *shift, 0);
  if (places > kMaxPlaces) ThrowTooManyDigits(text);

  const auto significant = [](char c) { return c > '0'; };
  const int64_t first = std::ranges::find_if(digits, significant) - digits.begin();
  if (first == std::ssize(digits)) {
    out.push_back(Jsonb::kZero);
  } else {
    const int64_t exponent = point - first + (first > point ? 1 : 0) + *shift;
    if (exponent > kMaxWholeDigits) ThrowTooManyDigits(text);
    out.push_back(negative ? Jsonb::kNegative : Jsonb::kPositive);
    const size_t start = out.size();
    AppendBigEndian(out, exponent + kExponentBias, kExponentBytes);
    const auto end = std::find_if(digits.rbegin(), digits.rend(), significant).base();
    std::remove_copy(digits.begin() + first, end, std::back_inserter(out), '.');
    out += '\0';
    if (negative) ordered::Invert(&out[start], out.data() + out.size());
  }
  AppendBigEndian(out, places, kPlacesBytes);
}

const char* SkipJsonbNumber(const char* in) {
  const char tag = *in++;
  if (tag != Jsonb::kZero) {
    const char end = tag == Jsonb::kNegative ? '\xFF' : '\0';
    for (in += kExponentBytes; *in++ != end;) {
    }
  }
  return in + kPlacesBytes;
}

void AppendJsonbNumberText(std::string& out, Jsonb number) {
  const std::string_view value = WithoutPlaces(number);
  const int64_t places = ReadUnsigned(number.bytes.substr(value.size()));
  const char flip = value[0] == Jsonb::kNegative ? '\xFF' : '\0';
  int64_t exponent = 0;
  std::string_view digits;
  if (value[0] != Jsonb::kZero) {
    exponent = ReadUnsigned(value.substr(1, kExponentBytes), flip) - kExponentBias;
    digits = value.substr(1 + kExponentBytes, value.size() - kExponentBytes - 2);
  }
  if (flip != 0) out += '-';
  for (int64_t at = std::min<int64_t>(exponent - 1, 0); at < exponent + places; ++at) {
    if (at == exponent) out += '.';
    out += at >= 0 && at < std::ssize(digits) ? static_cast<char>(digits[at] ^ flip) : '0';
  }
}

}  // namespace tailrace
