#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool IsContinuationByte(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }
constexpr char ToLower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }
constexpr char ToUpper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - ('a' - 'A')) : c; }
// -1 for anything but a hexadecimal digit.
constexpr int HexValue(char c) {
  if (IsDigit(c)) return c - '0';
  return ToLower(c) >= 'a' && ToLower(c) <= 'f' ? ToLower(c) - 'a' + 10 : -1;
}

// These three know ASCII only, which is what keywords and option names need.
std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);

// What is left of a column's name without case, spaces and punctuation: "Trip ID", trip_id and tripId are all tripid.
std::string LooseName(std::string_view name);

std::string_view Trim(std::string_view text);
std::vector<std::string_view> Split(std::string_view text, char separator);
std::string Join(std::span<const std::string> parts, std::string_view separator);
void AppendHex(std::string& out, std::string_view bytes);

bool IsAscii(std::string_view text);
// How many leading bytes are well-formed UTF-8.
size_t ValidUtf8Prefix(std::string_view text);
inline bool IsValidUtf8(std::string_view text) { return ValidUtf8Prefix(text) == text.size(); }
size_t CharacterCount(std::string_view text);
// The byte offset of character number `index`, or the size if the text is shorter.
size_t CharacterOffset(std::string_view text, size_t index);
// `offset`, moved back to the start of the character that it falls in.
size_t CharacterStart(std::string_view text, size_t offset);
void AppendCodePoint(std::string& out, char32_t code_point);
// Removes the first character from a text that is not empty. A stray byte gives U+FFFD.
char32_t TakeCodePoint(std::string_view& text);
// Columns on a terminal.
size_t DisplayWidth(std::string_view text);

// With each byte that is not UTF-8 written as \xNN.
std::string EscapeInvalidUtf8(std::string_view text);
// Likewise, and with control characters escaped: safe to show on a terminal.
std::string Printable(std::string_view text);
// Printable, cut short and in double quotes, for a message.
std::string Excerpt(std::string_view text, size_t max_bytes = 80);
// Between two `quote`s, with inner ones doubled.
std::string Quoted(std::string_view text, char quote);

// The candidate with the fewest edits from `name`. Empty if there are none or, with `close_only`, none is near.
std::string NearestName(std::string_view name, std::span<const std::string> candidates, bool close_only = true);
// A hint that offers the nearest candidate, or nothing.
std::string DidYouMean(std::string_view name, std::span<const std::string> candidates);

}  // namespace tailrace
