#include "functions/regex.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"

namespace tailrace {

Regex::Regex(std::string_view pattern, RegexOptions options) {
  RE2::Options settings(RE2::Quiet);
  settings.set_case_sensitive(!options.ignore_case);
  settings.set_dot_nl(!options.by_line);
  settings.set_literal(options.literal);
  const std::string prefix = options.by_line && !options.literal ? "(?m)" : "";
  general_ = std::make_unique<RE2>(prefix + std::string(pattern), settings);
  if (!general_->ok()) {
    throw Error(sqlstate::kBadRegex, "invalid regular expression: {}", Excerpt(general_->error()))
        .WithHint("Patterns use RE2's syntax, which has no back-references or look-around.");
  }
  if (options == RegexOptions()) simple_ = SimpleRegex::Compile(pattern);
  groups_.resize(general_->NumberOfCapturingGroups() + 1);
  pieces_.resize(groups_.size());
}

Regex::~Regex() = default;

bool Regex::Search(std::string_view text, size_t from, size_t groups) {
  if (text.data() == nullptr) text = "";  // Null data marks a group that took no part.
  if (simple_) {
    const SimpleRegex::Outcome outcome = simple_->Find(text, from, std::span(groups_).first(groups));
    if (outcome != SimpleRegex::Outcome::kDeclined) return outcome == SimpleRegex::Outcome::kMatch;
  }
  const re2::StringPiece whole(text.data(), text.size());
  if (!general_->Match(whole, from, text.size(), RE2::UNANCHORED, pieces_.data(), static_cast<int>(groups)))
    return false;
  for (size_t i = 0; i < groups; ++i) groups_[i] = {pieces_[i].data(), pieces_[i].size()};
  return true;
}

}  // namespace tailrace
