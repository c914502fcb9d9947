#pragma once

#include <string_view>
#include <vector>

// All that is asked of simdjson, whose header is slow to compile.
namespace tailrace {

struct JsonMember {
  std::string_view key;    // Between its quotes, still escaped.
  std::string_view value;  // As written.
};

// Splits text that is exactly one valid object into its members, and says false for any other. The text starts with a
// brace and is padded as a Block is.
bool SplitJsonObject(std::string_view text, std::vector<JsonMember>& members);

// IsValidUtf8 for long texts.
bool IsValidUtf8Block(std::string_view text);

}  // namespace tailrace
