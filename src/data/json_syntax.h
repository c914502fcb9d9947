#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The grammar of JSON, for finding where a value ends and for saying what is wrong with it.
namespace tailrace {

inline constexpr size_t kMaxJsonDepth = 1000;

constexpr bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// Files also hold NaN, Infinity and -Infinity, as Python writes them.
enum class JsonDialect : uint8_t { kStrict, kOfFiles };

constexpr bool IsNotFinite(std::string_view text) { return text == "NaN" || text == "Infinity" || text == "-Infinity"; }
// Whether the whole text is a number, true, false or null.
bool IsJsonAtom(std::string_view text, JsonDialect dialect);
// Both take what stands between the quotes of a string.
bool HasValidEscapes(std::string_view inner);
// The escapes are valid, and `to` has room for `inner`. Half a surrogate pair gives bytes that are not valid UTF-8.
std::string_view UnescapeJson(std::string_view inner, char* to);

constexpr bool NeedsJsonEscape(char c) { return static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\'; }
std::string JsonEscape(char c);

class JsonScanner {
 public:
  enum class Outcome : uint8_t { kWhole, kCutShort, kMalformed, kTooDeep };

  explicit JsonScanner(JsonDialect dialect) : dialect_(dialect) {}

  // Reads the value that starts at `begin`, inside `depth` others. It checks all but the encoding. It stops at the
  // first byte that cannot be right, so that a line that was cut off does not swallow those after it.
  Outcome Scan(std::string_view text, size_t begin, size_t depth = 0);

  // Where the value ended, or what was wrong with it begins.
  size_t Position() const { return at_; }
  // Where the brackets are that were open by then.
  const std::vector<size_t>& Open() const { return open_; }

 private:
  bool SkipSpace();
  Outcome ScanKey();
  Outcome ScanString();
  Outcome ScanAtom();
  std::optional<Outcome> CloseBrackets();

  JsonDialect dialect_;
  std::string_view text_;
  size_t at_ = 0;
  std::vector<size_t> open_;
};

}  // namespace tailrace
