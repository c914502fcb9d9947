#pragma once

#include <string>
#include <string_view>

// Unicode's simple case mappings: one character for one, whatever the language.
namespace tailrace {

enum class LetterCase : uint8_t { kLower, kUpper };

// Writes text.size() bytes. False, with the output unfinished, if the text is not all ASCII.
bool ConvertAscii(std::string_view text, LetterCase wanted, char* out);
void AppendInCase(std::string& out, std::string_view text, LetterCase wanted);
// With the first letter of each run of letters and digits in upper case, and the others in lower.
void AppendCapitalized(std::string& out, std::string_view text);

}  // namespace tailrace
