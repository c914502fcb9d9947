#include "data/json_syntax.h"

#include <string>

#include "base/text.h"

namespace tailrace {
namespace {

constexpr std::string_view kEscapeLetters = "\"\\/bfnrt";
constexpr std::string_view kEscapedBytes = "\"\\/\b\f\n\r\t";

// The code unit of a \uXXXX at the start of the text, or -1.
int CodeUnit(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return -1;
  int unit = 0;
  for (const char c : text.substr(2, 4)) {
    if (HexValue(c) < 0) return -1;
    unit = unit * 16 + HexValue(c);
  }
  return unit;
}

char Closer(char bracket) { return bracket == '{' ? '}' : ']'; }

}  // namespace

bool IsJsonAtom(std::string_view text, JsonDialect dialect) {
  size_t at = 0;
  const auto accept = [&](char a, char b) {
    const bool found = at < text.size() && (text[at] == a || text[at] == b);
    at += found ? 1 : 0;
    return found;
  };
  const auto digits = [&] {
    const size_t begin = at;
    while (at < text.size() && IsDigit(text[at])) ++at;
    return at > begin;
  };
  accept('-', '-');
  if (!accept('0', '0') && !digits()) {
    return text == "null" || text == "true" || text == "false" ||
           (dialect == JsonDialect::kOfFiles && IsNotFinite(text));
  }
  if (accept('.', '.') && !digits()) return false;
  if (accept('e', 'E')) {
    accept('+', '-');
    if (!digits()) return false;
  }
  return at == text.size();
}

bool HasValidEscapes(std::string_view inner) {
  for (size_t at = inner.find('\\'); at != std::string_view::npos; at = inner.find('\\', at + 2)) {
    if (at + 1 == inner.size()) return false;
    if (kEscapeLetters.find(inner[at + 1]) == std::string_view::npos && CodeUnit(inner.substr(at)) < 0) return false;
  }
  return true;
}

std::string_view UnescapeJson(std::string_view inner, char* to) {
  size_t size = 0;
  std::string encoded;
  for (size_t at = inner.find('\\'); at != std::string_view::npos; at = inner.find('\\')) {
    size += inner.copy(to + size, at);
    inner.remove_prefix(at);
    int code_point = CodeUnit(inner);
    if (code_point < 0) {
      to[size++] = kEscapedBytes[kEscapeLetters.find(inner[1])];
      inner.remove_prefix(2);
      continue;
    }
    inner.remove_prefix(6);
    if (const int low = CodeUnit(inner); (code_point & 0xFC00) == 0xD800 && (low & 0xFC00) == 0xDC00) {
      code_point = 0x10000 + ((code_point & 0x3FF) << 10) + (low & 0x3FF);
      inner.remove_prefix(6);
    }
    encoded.clear();
    AppendCodePoint(encoded, static_cast<char32_t>(code_point));
    size += encoded.copy(to + size, encoded.size());
  }
  size += inner.copy(to + size, inner.size());
  return {to, size};
}

std::string JsonEscape(char c) {
  if (const size_t known = kEscapedBytes.find(c); known != std::string_view::npos) return {'\\', kEscapeLetters[known]};
  std::string escape = "\\u00";
  AppendHex(escape, {&c, 1});
  return escape;
}

JsonScanner::Outcome JsonScanner::Scan(std::string_view text, size_t begin, size_t depth) {
  text_ = text;
  at_ = begin;
  open_.clear();
  while (true) {
    if (!open_.empty() && text_[open_.back()] == '{') {
      if (const Outcome key = ScanKey(); key != Outcome::kWhole) return key;
    }
    if (!SkipSpace()) return Outcome::kCutShort;
    const char first = text_[at_];
    if (first == '{' || first == '[') {
      if (depth + open_.size() == kMaxJsonDepth) return Outcome::kTooDeep;
      open_.push_back(at_++);
      if (!SkipSpace()) return Outcome::kCutShort;
      if (text_[at_] != Closer(first)) continue;
    } else if (const Outcome value = first == '"' ? ScanString() : ScanAtom(); value != Outcome::kWhole) {
      return value;
    }
    if (const std::optional<Outcome> outcome = CloseBrackets()) return *outcome;
  }
}

// What follows a value. Nothing if that is a comma.
std::optional<JsonScanner::Outcome> JsonScanner::CloseBrackets() {
  for (; !open_.empty(); open_.pop_back(), ++at_) {
    if (!SkipSpace()) return Outcome::kCutShort;
    if (text_[at_] == ',') {
      ++at_;
      return std::nullopt;
    }
    if (text_[at_] != Closer(text_[open_.back()])) return Outcome::kMalformed;
  }
  return Outcome::kWhole;
}

bool JsonScanner::SkipSpace() {
  while (at_ < text_.size() && IsJsonSpace(text_[at_])) ++at_;
  return at_ < text_.size();
}

JsonScanner::Outcome JsonScanner::ScanKey() {
  if (!SkipSpace()) return Outcome::kCutShort;
  if (text_[at_] != '"') return Outcome::kMalformed;
  if (const Outcome key = ScanString(); key != Outcome::kWhole) return key;
  if (!SkipSpace()) return Outcome::kCutShort;
  if (text_[at_] != ':') return Outcome::kMalformed;
  ++at_;
  return Outcome::kWhole;
}

JsonScanner::Outcome JsonScanner::ScanString() {
  const std::string_view text = text_;
  bool escaped = false;
  for (size_t end = at_ + 1; end < text.size(); ++end) {
    const auto c = static_cast<unsigned char>(text[end]);
    if (c > '"' && c != '\\') continue;
    if (c < ' ') return Outcome::kMalformed;
    if (c == '\\') {
      escaped = true;
      if (end + 1 < text.size() && text[end + 1] != '\n') ++end;
    } else if (c == '"') {
      if (escaped && !HasValidEscapes(text.substr(at_ + 1, end - at_ - 1))) return Outcome::kMalformed;
      at_ = end + 1;
      return Outcome::kWhole;
    }
  }
  return Outcome::kCutShort;
}

JsonScanner::Outcome JsonScanner::ScanAtom() {
  const auto belongs = [](char c) { return IsDigit(c) || IsLetter(c) || c == '-' || c == '+' || c == '.'; };
  size_t end = at_;
  while (end < text_.size() && belongs(text_[end])) ++end;
  if (!IsJsonAtom(text_.substr(at_, end - at_), dialect_))
    return end == text_.size() ? Outcome::kCutShort : Outcome::kMalformed;
  at_ = end;
  return Outcome::kWhole;
}

}  // namespace tailrace
