// Lengths, letter case and parts of a text. Positions count characters from 1.

#include "base/text.h"

#include <algorithm>

#include "functions/letter_case.h"
#include "functions/row_adapter.h"
#include "functions/text_result.h"

namespace tailrace {
namespace {

using std::string_view;

int32_t Length(string_view text) { return static_cast<int32_t>(IsAscii(text) ? text.size() : CharacterCount(text)); }
int32_t OctetLength(string_view text) { return static_cast<int32_t>(text.size()); }
int64_t BitLength(string_view text) { return std::ssize(text) * 8; }

template <LetterCase kWanted>
string_view WithCase(KernelCall& call, string_view text) {
  char* const out = AllocateText(call, text.size());
  if (ConvertAscii(text, kWanted, out)) return {out, text.size()};
  std::string& converted = ScratchText();
  AppendInCase(converted, text, kWanted);
  return KeepText(call, converted);
}

string_view Capitalized(KernelCall& call, string_view text) {
  std::string& out = ScratchText();
  AppendCapitalized(out, text);
  return KeepText(call, out);
}

// The bytes that the first `count` characters take.
size_t Bytes(string_view text, Int128 count) {
  if (count <= 0) return 0;
  if (count >= std::ssize(text)) return text.size();
  const auto size = static_cast<size_t>(count);
  return IsAscii(text.substr(0, size)) ? size : CharacterOffset(text, size);
}

string_view Substring(string_view text, int64_t from, std::optional<int64_t> count) {
  if (count && *count < 0) throw Error(sqlstate::kSubstring, "negative substring length not allowed");
  text.remove_prefix(Bytes(text, Int128{from} - 1));
  return count ? text.substr(0, Bytes(text, Int128{*count} + std::min<int64_t>(from, 1) - 1)) : text;
}

string_view Left(string_view text, int64_t count) {
  return text.substr(0, Bytes(text, count < 0 ? Length(text) + count : count));
}

string_view Right(string_view text, int64_t count) {
  return text.substr(Bytes(text, count < 0 ? -Int128{count} : Length(text) - count));
}

string_view Overlay(KernelCall& call, string_view text, string_view placing, int64_t from,
                    std::optional<int64_t> count) {
  if (from <= 0) throw Error(sqlstate::kSubstring, "negative substring length not allowed");
  const string_view before = text.substr(0, Bytes(text, from - 1));
  const string_view after = text.substr(Bytes(text, Int128{from} - 1 + (count ? *count : Length(placing))));
  char* const out = AllocateText(call, before.size() + placing.size() + after.size());
  return {out, Put(Put(Put(out, before), placing), after)};
}

template <bool kFront, bool kBack>
string_view Strip(string_view text, std::optional<string_view> characters) {
  const string_view unwanted = characters.value_or(" ");
  const auto is_unwanted = [&](string_view c) {
    return c.size() == 1 ? std::ranges::find(unwanted, c[0]) != unwanted.end() : unwanted.find(c) != string_view::npos;
  };
  while (kFront && !text.empty()) {
    const string_view first = text.substr(0, Bytes(text, 1));
    if (!is_unwanted(first)) break;
    text.remove_prefix(first.size());
  }
  while (kBack && !text.empty()) {
    const string_view last = text.substr(CharacterStart(text, text.size() - 1));
    if (!is_unwanted(last)) break;
    text.remove_suffix(last.size());
  }
  return text;
}

string_view Reverse(KernelCall& call, string_view text) {
  char* const out = AllocateText(call, text.size());
  char* end = out;
  while (!text.empty()) {
    const size_t last = CharacterStart(text, text.size() - 1);
    end = Put(end, text.substr(last));
    text = text.substr(0, last);
  }
  return {out, end};
}

int32_t FirstCodePoint(string_view text) { return text.empty() ? 0 : static_cast<int32_t>(TakeCodePoint(text)); }

std::string Character(int64_t code) {
  if (code < 0) throw Error(sqlstate::kBadParameter, "character number must be positive");
  if (code == 0 || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
    throw Error(sqlstate::kLimitExceeded, "requested character not valid for encoding: {}", code);
  }
  std::string character;
  AppendCodePoint(character, static_cast<char32_t>(code));
  return character;
}

}  // namespace

void RegisterText(FunctionRegistry& registry) {
  using enum TypeId;
  registry.Add<Length>("length", {"Characters in a text, or bytes in a BYTEA.", "length('josé')", "4"});
  registry.Add<OctetLength>("length").Signature({kBytea}, kInteger);
  registry.Add<Length>("char_length", {"Characters in a text.", "char_length('josé')", "4"});
  registry.Alias("character_length", "char_length");
  registry.Add<OctetLength>("octet_length", {"Bytes in a text.", "octet_length('josé')", "5"});
  registry.Add<OctetLength>("octet_length").Signature({kBytea}, kInteger);
  registry.Add<BitLength>("bit_length", {"Bits in a text.", "bit_length('jose')", "32"}).result = kInteger;
  registry.Add<BitLength>("bit_length").Signature({kBytea}, kInteger);

  registry.Add<WithCase<LetterCase::kLower>>("lower", {"In lower case.", "lower('ÉTÉ')", "été"});
  registry.Add<WithCase<LetterCase::kUpper>>("upper", {"In upper case.", "upper('été')", "ÉTÉ"});
  registry.Add<Capitalized>("initcap", {"With each word capitalized.", "initcap('hi THOMAS')", "Hi Thomas"});

  registry.Add<Substring>("substring", {"The characters from a position on, or so many of them. Given a regular "
                                        "expression instead, its first group or else its whole match.",
                                        "substring('Thomas' FROM 2 FOR 3)", "hom"});
  registry.Add<Substring>("substr",
                          {"The characters from a position on, or so many of them.", "substr('Thomas', 3)", "omas"});
  registry.Add<Left>("left", {"The first n characters, or all but the last -n.", "left('abcde', 2)", "ab"});
  registry.Add<Right>("right", {"The last n characters, or all but the first -n.", "right('abcde', 2)", "de"});
  registry.Add<Overlay>("overlay", {"With the characters at a position replaced.",
                                    "overlay('Txxxxas' PLACING 'hom' FROM 2 FOR 4)", "Thomas"});
  registry.Add<Strip<true, true>>("btrim", {"Without spaces, or the given characters, at either end. Also written "
                                            "`trim(BOTH characters FROM text)`.",
                                            "btrim('xyhixx', 'xy')", "hi"});
  registry.Add<Strip<true, false>>(
      "ltrim", {"Without spaces, or the given characters, at the start.", "ltrim('007', '0')", "7"});
  registry.Add<Strip<false, true>>("rtrim",
                                   {"Without spaces, or the given characters, at the end.", "rtrim('a//', '/')", "a"});
  registry.Add<Reverse>("reverse", {"The characters in reverse order.", "reverse('abc')", "cba"});
  registry.Add<FirstCodePoint>("ascii", {"The code point of the first character.", "ascii('x')", "120"});
  registry.Add<Character>("chr", {"The character with a code point.", "chr(65)", "A"});
}

}  // namespace tailrace
