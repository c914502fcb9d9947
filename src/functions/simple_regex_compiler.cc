#include <algorithm>
#include <charconv>
#include <utility>

#include "base/text.h"
#include "functions/simple_regex.h"

namespace tailrace {

// Each method appends the steps of what it reads, and returns false on meeting syntax that is left to RE2.
class SimpleRegex::Compiler {
 public:
  explicit Compiler(std::string_view pattern) : rest_(pattern) {}

  std::optional<SimpleRegex> Compile() {
    constexpr size_t kMaxPatternBytes = 500;
    if (rest_.size() > kMaxPatternBytes || !IsAscii(rest_) || !Alternatives() || !rest_.empty()) return std::nullopt;
    steps_.push_back({.op = Op::kAccept});
    SimpleRegex regex;
    regex.steps_ = std::move(steps_);
    regex.marks_.resize(2 * groups_);
    regex.FindRequiredLiteral();
    return regex;
  }

 private:
  bool Accept(std::string_view expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  // Lets the steps from `first` on be skipped.
  void InsertFork(size_t first) {
    steps_.insert(steps_.begin() + static_cast<ptrdiff_t>(first),
                  {.op = Op::kFork, .operand = steps_.size() - first + 1});
  }

  bool Alternatives() {
    const size_t first = steps_.size();
    if (!Sequence()) return false;
    if (!Accept("|")) return true;
    steps_.push_back({.op = Op::kJump});
    InsertFork(first);
    const size_t jump = steps_.size() - 1;
    if (!Alternatives()) return false;
    steps_[jump].operand = steps_.size() - jump;
    return true;
  }

  bool Sequence() {
    bool after_literal = false;
    while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
      const bool extends = std::exchange(after_literal, false);
      if (Accept("(")) {
        if (!Group()) return false;
      } else if (Accept("^")) {
        steps_.push_back({.op = Op::kBegin});
      } else if (Accept("$")) {
        steps_.push_back({.op = Op::kEnd});
      } else {
        Step run{.op = Op::kRun};
        if (!Atom(run) || !Repetition(run)) return false;
        after_literal = run.min == 1 && run.max == 1 && !run.beyond_ascii && std::ranges::count(run.members, true) == 1;
        if (!after_literal || !extends) steps_.push_back(after_literal ? Step{.op = Op::kLiteral} : run);
        if (after_literal)
          steps_.back().literal += static_cast<char>(std::ranges::find(run.members, true) - run.members.begin());
      }
    }
    return true;
  }

  bool Group() {
    const size_t first = steps_.size();
    const size_t number = Accept("?:") ? 0 : groups_++;
    if (number > 0) steps_.push_back({.op = Op::kSave, .operand = 2 * number});
    if (!Alternatives() || !Accept(")")) return false;
    if (number > 0) steps_.push_back({.op = Op::kSave, .operand = 2 * number + 1});
    if (Accept("?")) InsertFork(first);
    return true;
  }

  // Refusing an operator here is what refuses flags, and repeated groups and anchors.
  bool Atom(Step& run) {
    if (std::string_view("*+?{").find(rest_[0]) != std::string_view::npos) return false;
    if (Accept("[")) return Class(run);
    if (Accept(".")) {
      Negate(run);
      return true;
    }
    if (NamedClass(run)) return true;
    const std::optional<size_t> c = Character();
    if (c) run.members[*c] = true;
    return c.has_value();
  }

  bool Class(Step& run) {
    const bool negated = Accept("^");
    do {
      if (rest_.starts_with("[:")) return false;
      if (NamedClass(run)) continue;
      const std::optional<size_t> low = Character();
      const std::optional<size_t> high = !rest_.starts_with("-]") && Accept("-") ? Character() : low;
      if (!low || !high) return false;
      for (size_t c = *low; c <= *high; ++c) run.members[c] = true;
    } while (!Accept("]"));
    if (negated) Negate(run);
    return true;
  }

  static void Negate(Step& run) {
    for (size_t c = 0; c < 128; ++c) run.members[c] = !run.members[c];
    run.beyond_ascii = !run.beyond_ascii;
  }

  // \d, \s and \w, or in upper case their complements. False if none comes next.
  bool NamedClass(Step& run) {
    if (rest_.size() < 2 || rest_[0] != '\\') return false;
    const char name = ToLower(rest_[1]);
    if (name != 'd' && name != 's' && name != 'w') return false;
    const bool complement = name != rest_[1];
    for (size_t code = 0; code < 128; ++code) {
      const auto c = static_cast<char>(code);
      const bool named =
          name == 's' ? IsSpace(c) && c != '\v' : IsDigit(c) || (name == 'w' && (IsLetter(c) || c == '_'));
      run.members[code] |= named != complement;
    }
    run.beyond_ascii |= complement;
    rest_.remove_prefix(2);
    return true;
  }

  std::optional<size_t> Character() {
    if (Accept("\\t")) return '\t';
    if (Accept("\\n")) return '\n';
    if (Accept("\\r")) return '\r';
    const bool escaped = Accept("\\");
    if (rest_.empty() || (escaped && (IsLetter(rest_[0]) || IsDigit(rest_[0])))) return std::nullopt;
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }

  bool Count(size_t& count) {
    if (rest_.size() > 1 && rest_[0] == '0' && IsDigit(rest_[1])) return false;  // RE2 takes {01} as a literal.
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), count);
    rest_.remove_prefix(end - rest_.data());
    return error == std::errc() && count <= 1000;
  }

  bool Repetition(Step& run) {
    if (Accept("*")) {
      run.min = 0;
      run.max = kUnbounded;
    } else if (Accept("+")) {
      run.max = kUnbounded;
    } else if (Accept("?")) {
      run.min = 0;
    } else if (Accept("{")) {
      if (!Count(run.min)) return false;
      run.max = rest_.starts_with(',') ? kUnbounded : run.min;
      if (Accept(",") && !rest_.starts_with('}') && !Count(run.max)) return false;
      if (!Accept("}")) return false;
    } else {
      return true;
    }
    run.lazy = Accept("?");
    return true;
  }

  std::string_view rest_;
  std::vector<Step> steps_;
  size_t groups_ = 1;
};

std::optional<SimpleRegex> SimpleRegex::Compile(std::string_view pattern) { return Compiler(pattern).Compile(); }

}  // namespace tailrace
