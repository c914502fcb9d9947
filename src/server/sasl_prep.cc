#include "server/sasl_prep.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

#include "base/text.h"

namespace tailrace {
namespace {

const utf8proc_property_t& PropertyOf(char32_t c) { return *utf8proc_get_property(static_cast<utf8proc_int32_t>(c)); }

// The tables named below are those of RFC 3454. This is C.1.2.
bool MapsToSpace(char32_t c) { return c == 0x200B || PropertyOf(c).category == UTF8PROC_CATEGORY_ZS; }

// B.1.
bool MapsToNothing(char32_t c) {
  return c == 0xAD || c == 0x34F || c == 0x1806 || (c >= 0x180B && c <= 0x180D) || c == 0x200C || c == 0x200D ||
         c == 0x2060 || (c >= 0xFE00 && c <= 0xFE0F) || c == 0xFEFF;
}

// C.2 to C.9, and A.1 as far as today's Unicode tells what was unassigned in its version 3.2.
bool IsProhibited(char32_t c) {
  switch (PropertyOf(c).category) {
    case UTF8PROC_CATEGORY_CC:
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_CN:
    case UTF8PROC_CATEGORY_CO:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
      return true;
    default:
      return c == 0x340 || c == 0x341 || (c >= 0x2FF0 && c <= 0x2FFB) || c == 0xFFFC || c == 0xFFFD ||
             (c >= 0x1F000 && c <= 0x1FFFF);
  }
}

bool IsRightToLeft(char32_t c) {
  return PropertyOf(c).bidi_class == UTF8PROC_BIDI_CLASS_R || PropertyOf(c).bidi_class == UTF8PROC_BIDI_CLASS_AL;
}

bool MixesDirections(const std::u32string& text) {
  const auto is_left_to_right = [](char32_t c) { return PropertyOf(c).bidi_class == UTF8PROC_BIDI_CLASS_L; };
  return std::ranges::any_of(text, IsRightToLeft) &&
         (std::ranges::any_of(text, is_left_to_right) || !IsRightToLeft(text.front()) || !IsRightToLeft(text.back()));
}

}  // namespace

std::string SaslPrep(std::string_view password) {
  if (IsAscii(password) || !IsValidUtf8(password)) return std::string(password);
  std::u32string mapped;
  for (std::string_view rest = password; !rest.empty();) {
    const char32_t c = TakeCodePoint(rest);
    if (!MapsToNothing(c)) mapped.push_back(MapsToSpace(c) ? U' ' : c);
  }
  if (mapped.empty() || std::ranges::any_of(mapped, IsProhibited) || MixesDirections(mapped)) {
    return std::string(password);
  }
  std::string text;
  for (const char32_t c : mapped) AppendCodePoint(text, c);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> normal(
      utf8proc_NFKC(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), std::free);
  if (!normal) throw std::bad_alloc();
  return reinterpret_cast<const char*>(normal.get());
}

}  // namespace tailrace
