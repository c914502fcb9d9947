#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers and booleans as PostgreSQL reads and prints them. Spaces around a value do not matter.
namespace tailrace {

std::optional<bool> ParseBoolean(std::string_view text);
std::optional<int64_t> ParseInteger(std::string_view text);
// Nothing, too, for a number that is too large or too small for the type.
std::optional<double> ParseDouble(std::string_view text);
std::optional<double> ParseReal(std::string_view text);
// Whether the text is an integer, or any number, whatever its size.
bool LooksLikeInteger(std::string_view text);
bool LooksLikeNumber(std::string_view text);

void AppendInteger(std::string& out, int64_t value);
// With zeros in front, up to `width`. The value is not negative.
void AppendPadded(std::string& out, int64_t value, int width);
// The shortest text that reads back as the same value.
void AppendDouble(std::string& out, double value);
void AppendReal(std::string& out, float value);

}  // namespace tailrace
