#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "functions/simple_regex.h"

namespace re2 {
class RE2;
class StringPiece;
}  // namespace re2

namespace tailrace {

struct RegexOptions {
  bool ignore_case = false;
  bool by_line = false;  // The anchors match at each line, and a dot matches no newline.
  bool literal = false;
  bool operator==(const RegexOptions&) const = default;
};

// A regular expression in RE2's syntax. It holds its last match, so it serves one thread.
class Regex {
 public:
  // Throws if the pattern is malformed.
  explicit Regex(std::string_view pattern, RegexOptions options = {});
  ~Regex();

  size_t GroupCount() const { return groups_.size() - 1; }
  bool Matches(std::string_view text) { return Search(text, 0, 0); }
  // Looks for the first match at or after byte `from`, and for its groups up to `last_group`, which exists.
  bool Find(std::string_view text, size_t from, size_t last_group) { return Search(text, from, last_group + 1); }
  // Group 0 is the whole match. Nothing if the group took no part in it.
  std::optional<std::string_view> Group(size_t number) const {
    if (groups_[number].data() == nullptr) return std::nullopt;
    return groups_[number];
  }

 private:
  bool Search(std::string_view text, size_t from, size_t groups);

  std::unique_ptr<re2::RE2> general_;
  std::optional<SimpleRegex> simple_;
  std::vector<std::string_view> groups_;
  std::vector<re2::StringPiece> pieces_;
};

}  // namespace tailrace
