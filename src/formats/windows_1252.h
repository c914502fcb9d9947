#pragma once

#include <optional>
#include <string>
#include <string_view>

// The encoding in which Excel and other Windows programs save Western text. Any bytes at all could be that, so text is
// taken for it only if it looks Western: Cyrillic and East Asian encodings have long runs of high bytes.
namespace tailrace {

// As UTF-8. Nothing if it does not look Western, or is UTF-8 for the most part.
std::optional<std::string> FromWindows1252(std::string_view bytes);

enum class TextBytes : uint8_t { kAscii, kMostlyUtf8, kWindows1252, kOther };
TextBytes ClassifyText(std::string_view bytes);

}  // namespace tailrace
