#include "functions/letter_case.h"

#include <utf8proc.h>

#include "base/integers.h"
#include "base/text.h"

namespace tailrace {
namespace {

constexpr uint64_t kEachByte = 0x0101010101010101;
constexpr uint64_t kTopBits = 0x80 * kEachByte;

char32_t InCase(char32_t c, LetterCase wanted) {
  if (c == U'ß') return c;  // utf8proc makes it a capital sharp s, which Unicode does not.
  const auto code = static_cast<utf8proc_int32_t>(c);
  return wanted == LetterCase::kLower ? utf8proc_tolower(code) : utf8proc_toupper(code);
}

bool IsAlphanumeric(char32_t c) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(c));
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) || category == UTF8PROC_CATEGORY_ND;
}

}  // namespace

bool ConvertAscii(std::string_view text, LetterCase wanted, char* out) {
  // Adding 0x80 - c to an ASCII byte sets its top bit if it is at least c. Two such sums find the letters to flip.
  const uint64_t from_a = (0x80 - (wanted == LetterCase::kLower ? 'A' : 'a')) * kEachByte;
  const uint64_t past_z = from_a - 26 * kEachByte;
  uint64_t seen = 0;
  const auto convert = [&]<typename Word>(Word /*width*/, size_t at) {
    const uint64_t word = LoadUnaligned<Word>(text.data() + at);
    seen |= word;
    StoreUnaligned(out + at, static_cast<Word>(word ^ (((word + from_a) & ~(word + past_z) & kTopBits) >> 2)));
  };
  if (text.size() >= 8) {
    for (size_t at = 0; at + 8 < text.size(); at += 8) convert(uint64_t{}, at);
    convert(uint64_t{}, text.size() - 8);
  } else if (text.size() >= 4) {
    convert(uint32_t{}, 0);
    convert(uint32_t{}, text.size() - 4);
  } else {
    for (size_t at = 0; at < text.size(); ++at) convert(uint8_t{}, at);
  }
  return (seen & kTopBits) == 0;
}

void AppendInCase(std::string& out, std::string_view text, LetterCase wanted) {
  const size_t start = out.size();
  out.resize(start + text.size());
  if (ConvertAscii(text, wanted, out.data() + start)) return;
  out.resize(start);
  while (!text.empty()) AppendCodePoint(out, InCase(TakeCodePoint(text), wanted));
}

void AppendCapitalized(std::string& out, std::string_view text) {
  for (bool in_word = false; !text.empty();) {
    const char32_t c = TakeCodePoint(text);
    AppendCodePoint(out, InCase(c, in_word ? LetterCase::kLower : LetterCase::kUpper));
    in_word = IsAlphanumeric(c);
  }
}

}  // namespace tailrace
