#include "data/number_text.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace tailrace {
namespace {

// from_chars takes no plus sign.
std::string_view Bare(std::string_view text) {
  text = Trim(text);
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  return text;
}

template <typename T>
bool ReadFloat(std::string_view text, T& value) {
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars(text.data(), end, value);
  return !text.empty() && result.ptr == end && result.ec != std::errc::invalid_argument;
}

template <typename T>
std::optional<double> ParseFloat(std::string_view text) {
  text = Bare(text);
  T value = 0;
  if (!ReadFloat(text, value)) return std::nullopt;
  if (value == 0 || std::isinf(value)) {
    const std::string_view mantissa = text.substr(0, text.find_first_of("eE"));
    if (mantissa.find_first_of("123456789") != std::string_view::npos) return std::nullopt;
  }
  return value;
}

// Plain notation while the exponent is from -4 up to the digits that the type always keeps.
template <typename T>
void AppendFloat(std::string& out, T value, int plain_digits) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
    return;
  }
  const T magnitude = std::abs(value);
  const bool plain = value == 0 || (magnitude >= static_cast<T>(1e-4) && magnitude < std::pow(10.0, plain_digits));
  std::array<char, 48> buffer{};
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  out.append(buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value, format).ptr);
}

}  // namespace

std::optional<bool> ParseBoolean(std::string_view text) {
  text = Trim(text);
  const auto abbreviates = [&](std::string_view word, size_t at_least) {
    return text.size() >= at_least && EqualsIgnoringCase(text, word.substr(0, text.size()));
  };
  if (abbreviates("true", 1) || abbreviates("yes", 1) || abbreviates("on", 2) || text == "1") return true;
  if (abbreviates("false", 1) || abbreviates("no", 1) || abbreviates("off", 2) || text == "0") return false;
  return std::nullopt;
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  text = Bare(text);
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

std::optional<double> ParseDouble(std::string_view text) { return ParseFloat<double>(text); }
std::optional<double> ParseReal(std::string_view text) { return ParseFloat<float>(text); }

bool LooksLikeInteger(std::string_view text) {
  text = Bare(text);
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && std::ranges::all_of(text, IsDigit);
}

bool LooksLikeNumber(std::string_view text) {
  double ignored = 0;
  return ReadFloat(Bare(text), ignored) && std::ranges::any_of(text, IsDigit);
}

void AppendInteger(std::string& out, int64_t value) { AppendPadded(out, value, 0); }

void AppendPadded(std::string& out, int64_t value, int width) {
  std::array<char, 20> buffer{};
  const ptrdiff_t size = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr - buffer.data();
  for (ptrdiff_t i = size; i < width; ++i) out += '0';
  out.append(buffer.data(), size);
}

void AppendDouble(std::string& out, double value) { AppendFloat(out, value, 15); }
void AppendReal(std::string& out, float value) { AppendFloat(out, value, 6); }

}  // namespace tailrace
