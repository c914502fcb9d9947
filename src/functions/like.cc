// LIKE and ILIKE. The % signs cut a pattern into pieces: the first must begin the text, the last must end it, and
// each of the others is taken at the earliest place where it fits, which never has to be undone.

#include "functions/like.h"

#include <vector>

#include "functions/find_text.h"
#include "functions/letter_case.h"

namespace tailrace {
namespace {

using std::string_view;

class Piece {
 public:
  void AddLiteral(char c) { bytes_ += c; }
  void AddWildcard() {
    bytes_ += kWildcard;
    has_wildcard_ = true;
  }

  // Each of these removes from `text` what it matches, and all that it passes over.
  bool TakePrefix(string_view& text) const {
    size_t at = 0;
    for (const char c : bytes_) {
      if (at == text.size() || (c != text[at] && c != kWildcard)) return false;
      ++at;
      while (c == kWildcard && at < text.size() && IsContinuationByte(text[at])) ++at;
    }
    text.remove_prefix(at);
    return true;
  }

  bool TakeSuffix(string_view& text) const {
    size_t end = text.size();
    for (auto c = bytes_.rbegin(); c != bytes_.rend(); ++c) {
      if (end == 0 || (*c != text[end - 1] && *c != kWildcard)) return false;
      end = *c == kWildcard ? CharacterStart(text, end - 1) : end - 1;
    }
    text = text.substr(0, end);
    return true;
  }

  bool TakeFirst(string_view& text) const {
    if (has_wildcard_) {
      for (; text.size() >= bytes_.size(); text.remove_prefix(1)) {
        if (!IsContinuationByte(text[0]) && TakePrefix(text)) return true;
      }
      return false;
    }
    const size_t at = FindText(text, bytes_);
    if (at != kNotFound) text.remove_prefix(at + bytes_.size());
    return at != kNotFound;
  }

 private:
  static constexpr char kWildcard = '\xFF';  // No UTF-8 has this byte.

  std::string bytes_;
  bool has_wildcard_ = false;
};

template <bool kIgnoreCase>
class LikePattern {
 public:
  LikePattern(string_view pattern, string_view escape) : pieces_(1) {
    while (!pattern.empty()) {
      const bool escaped = !escape.empty() && pattern.starts_with(escape);
      if (escaped) pattern.remove_prefix(escape.size());
      if (pattern.empty()) throw Error(sqlstate::kBadEscape, "LIKE pattern must not end with escape character");
      const string_view character = pattern.substr(0, CharacterOffset(pattern, 1));
      pattern.remove_prefix(character.size());
      if (!escaped && character == "%") {
        pieces_.emplace_back();
      } else if (!escaped && character == "_") {
        pieces_.back().AddWildcard();
      } else {
        for (const char c : Fold(character)) pieces_.back().AddLiteral(c);
      }
    }
  }

  bool Matches(string_view text) {
    text = Fold(text);
    if (!pieces_.front().TakePrefix(text)) return false;
    if (pieces_.size() == 1) return text.empty();
    if (!pieces_.back().TakeSuffix(text)) return false;
    for (size_t i = 1; i + 1 < pieces_.size(); ++i) {
      if (!pieces_[i].TakeFirst(text)) return false;
    }
    return true;
  }

 private:
  string_view Fold(string_view text) {
    if (!kIgnoreCase) return text;
    folded_.clear();
    AppendInCase(folded_, text, LetterCase::kLower);
    return folded_;
  }

  std::vector<Piece> pieces_;
  std::string folded_;
};

}  // namespace

void RegisterLike(FunctionRegistry& registry) {
  registry.Add<MatchesEscaped<LikePattern<false>>>("like");
  registry.Add<MatchesEscaped<LikePattern<true>>>("ilike");
}

}  // namespace tailrace
