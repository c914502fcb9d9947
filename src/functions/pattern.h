#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "functions/prepared.h"
#include "functions/regex.h"

// The parameters that the functions on regular expressions share.
namespace tailrace {

struct RegexFlags {
  RegexFlags() = default;
  explicit RegexFlags(std::string_view letters) {
    for (const char letter : letters) {
      if (letter == 'g') {
        global = true;
      } else if (letter == 'i' || letter == 'c') {
        options.ignore_case = letter == 'i';
      } else if (letter == 'n' || letter == 'm' || letter == 's') {
        options.by_line = letter != 's';
      } else if (letter == 'q') {
        options.literal = true;
      } else {
        throw Error(sqlstate::kBadParameter, "invalid regular expression options: {}", Excerpt(letters))
            .WithHint("The options are c, g, i, m, n, q and s.");
      }
    }
  }

  RegexOptions options;
  bool global = false;
};

// Compiled once its options are known.
class Pattern {
 public:
  explicit Pattern(std::string_view text) : text_(text) {}

  Regex& With(RegexOptions options = {}) {
    std::unique_ptr<Regex>& regex = compiled_[options.ignore_case + 2 * options.by_line + 4 * options.literal];
    if (!regex) regex = std::make_unique<Regex>(text_, options);
    return *regex;
  }

  Regex& With(std::optional<Prepared<RegexFlags>> flags) {
    if (!flags) return With();
    if ((*flags)->global)
      throw Error(sqlstate::kBadParameter, "only regexp_replace and regexp_matches take the \"global\" option");
    return With((*flags)->options);
  }

 private:
  std::string text_;
  std::array<std::unique_ptr<Regex>, 8> compiled_;
};

// Steps through the matches that do not overlap, from byte `from` on.
class RegexMatches {
 public:
  RegexMatches(Regex& regex, std::string_view text, size_t from = 0)
      : regex_(regex), text_(text.empty() ? "" : text), from_(from) {}

  bool Next(size_t last_group) {
    if (from_ > text_.size() || !regex_.Find(text_, from_, last_group)) return false;
    from_ = End();
    if (Begin() < End()) return true;
    do {
      ++from_;
    } while (from_ < text_.size() && IsContinuationByte(text_[from_]));
    return true;
  }

  size_t Begin() const { return regex_.Group(0)->data() - text_.data(); }
  size_t End() const { return Begin() + regex_.Group(0)->size(); }

 private:
  Regex& regex_;
  std::string_view text_;
  size_t from_;
};

}  // namespace tailrace
