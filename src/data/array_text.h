#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/value_text.h"

// Arrays as PostgreSQL reads and prints them: {1,NULL,"a b"}.
namespace tailrace {

// The text of each element, and nothing for a NULL. Throws if the text is no array.
std::vector<std::optional<std::string>> SplitArrayText(std::string_view text);
// Throws if the text is no array of that type.
std::string ParseArray(std::string_view text, Type element, const ParseRules& rules);
void AppendArrayText(std::string& out, std::string_view array, Type element, const TimeZone& zone);

}  // namespace tailrace
