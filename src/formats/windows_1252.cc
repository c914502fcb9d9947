#include "formats/windows_1252.h"

#include "base/text.h"

namespace tailrace {
namespace {

// Bytes 0x80 to 0x9F, where it differs from Latin-1. Zero for those that are unassigned, and for signs that are rare in
// Western text but common bytes in Shift JIS and the DOS code pages.
constexpr char16_t kUpperControls[32] = {
    u'€', 0,    0,    0,    u'„', u'…', u'†', 0,    0, u'‰', u'Š', 0, u'Œ', 0, u'Ž', 0,
    0,    u'‘', u'’', u'“', u'”', u'•', u'–', u'—', 0, u'™', u'š', 0, u'œ', 0, u'ž', u'Ÿ',
};

char32_t CodePointOf(unsigned char byte) { return byte >= 0x80 && byte < 0xA0 ? kUpperControls[byte - 0x80] : byte; }

// The length of the UTF-8 character at the front, or zero if there is none.
size_t Utf8Length(std::string_view bytes) {
  for (size_t length = 2; length <= 4 && length <= bytes.size(); ++length) {
    if (IsValidUtf8(bytes.substr(0, length))) return length;
  }
  return 0;
}

}  // namespace

TextBytes ClassifyText(std::string_view bytes) {
  constexpr size_t kLongestWesternRun = 3;  // Of letters, as in "ação" or "hääyö".
  if (IsAscii(bytes)) return TextBytes::kAscii;
  size_t characters = 0;
  size_t strays = 0;
  size_t run = 0;
  bool western = true;
  for (size_t i = 0, next_character = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    run = byte > 0xA0 ? run + 1 : 0;
    if (byte < 0x80) continue;
    western = western && CodePointOf(byte) != 0 && run <= kLongestWesternRun;
    if (i < next_character) continue;
    const size_t length = Utf8Length(bytes.substr(i));
    ++(length > 0 ? characters : strays);
    next_character = i + length;
  }
  if (characters >= strays) return TextBytes::kMostlyUtf8;
  return western ? TextBytes::kWindows1252 : TextBytes::kOther;
}

std::optional<std::string> FromWindows1252(std::string_view bytes) {
  if (ClassifyText(bytes) != TextBytes::kWindows1252) return std::nullopt;
  std::string text;
  for (const char byte : bytes) AppendCodePoint(text, CodePointOf(byte));
  return text;
}

}  // namespace tailrace
