#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "functions/prepared.h"

// The ESCAPE clause, which LIKE and SIMILAR TO share.
namespace tailrace {

// Keeps Matcher(pattern, escape) for the escape that was last asked for.
template <typename Matcher>
class EscapedPattern {
 public:
  explicit EscapedPattern(std::string_view pattern) : pattern_(pattern) {}

  Matcher& With(std::optional<std::string_view> escape) {
    if (!matcher_ || escape_ != escape) Compile(escape);
    return *matcher_;
  }

 private:
  void Compile(std::optional<std::string_view> escape) {
    if (escape && CharacterCount(*escape) > 1) {
      throw Error(sqlstate::kBadEscape, "invalid escape string").WithHint("It must be empty or one character.");
    }
    matcher_.emplace(pattern_, escape.value_or("\\"));
    escape_ = escape;
  }

  std::string pattern_;
  std::optional<std::string> escape_;
  std::optional<Matcher> matcher_;
};

template <typename Matcher>
bool MatchesEscaped(std::string_view text, Prepared<EscapedPattern<Matcher>> pattern,
                    std::optional<std::string_view> escape) {
  return pattern->With(escape).Matches(text);
}

}  // namespace tailrace
