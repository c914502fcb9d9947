#include "sql/pattern_parser.h"

#include <algorithm>

#include "data/number_text.h"

namespace tailrace {
namespace {

class PatternParser {
 public:
  PatternParser(TokenCursor& tokens, std::vector<ast::Name>& variables) : tokens_(tokens), variables_(variables) {}

  RowPattern ParseGroup() {
    Expect('(');
    RowPattern pattern = ParseAlternation();
    Expect(')');
    return pattern;
  }

 private:
  using Kind = RowPattern::Kind;

  // To the lexer, *?| is one operator and B$ one name, so symbols are taken from its tokens one at a time.
  std::string_view Symbols() const {
    if (!rest_.empty()) return rest_;
    const bool are_symbols = tokens_.At(Token::Kind::kOperator) || tokens_.At(Token::Kind::kPunctuation);
    return are_symbols ? tokens_.Peek().spelling : "";
  }

  bool Accept(char symbol) {
    const std::string_view symbols = Symbols();
    if (!symbols.starts_with(symbol)) return false;
    if (rest_.empty()) tokens_.Take();
    rest_ = symbols.substr(1);
    return true;
  }

  void Expect(char symbol) {
    if (!Accept(symbol)) Fail(fmt::format("\"{}\"", symbol));
  }

  [[noreturn]] void Fail(std::string_view expected) const {
    if (rest_.empty()) tokens_.Fail(expected);
    throw Error(sqlstate::kSyntax, "syntax error at or near {}", Excerpt(rest_))
        .WithHint(fmt::format("Expected {}.", expected))
        .At(tokens_.PreviousEnd() - rest_.size());
  }

  static RowPattern Unwrapped(RowPattern list) { return std::move(list.parts.size() == 1 ? list.parts[0] : list); }

  RowPattern ParseAlternation() {
    const TokenCursor::Nested nested(tokens_);
    RowPattern branches{Kind::kAlternation};
    do {
      RowPattern sequence{Kind::kSequence};
      while (Symbols().empty() || Symbols().find_first_of("|),-") != 0) {
        ParsePrimary(sequence.parts.emplace_back());
        AcceptQuantifier(sequence.parts.back());
      }
      branches.parts.push_back(Unwrapped(std::move(sequence)));
    } while (Accept('|'));
    return Unwrapped(std::move(branches));
  }

  void ParsePrimary(RowPattern& out) {
    if (Accept('^')) {
      out.kind = Kind::kStart;
    } else if (Accept('$')) {
      out.kind = Kind::kEnd;
    } else if (Symbols().starts_with('(')) {
      out = ParseGroup();
    } else if (Accept('{')) {
      out.kind = Kind::kExclusion;
      Expect('-');
      out.parts.push_back(ParseAlternation());
      Expect('-');
      Expect('}');
    } else if (rest_.empty() && tokens_.Accept("permute (")) {
      out.kind = Kind::kPermutation;
      do {
        out.parts.push_back(ParseAlternation());
      } while (Accept(','));
      Expect(')');
    } else {
      ParseVariable(out);
    }
  }

  [[gnu::noinline]] void ParseVariable(RowPattern& out) {
    if (!rest_.empty() || !(tokens_.At(Token::Kind::kWord) || tokens_.At(Token::Kind::kQuotedName))) {
      Fail("a pattern variable, a group in parentheses, or the end of the pattern");
    }
    ast::Name name = tokens_.ExpectLabel();
    if (!name.quoted && name.text.ends_with('$')) {
      name.text.pop_back();
      rest_ = "$";
    }
    out.kind = Kind::kVariable;
    out.variable = std::ranges::find_if(variables_, [&](const ast::Name& known) { return name.Matches(known.text); }) -
                   variables_.begin();
    if (out.variable == kMaxPatternVariables) {
      throw Error(sqlstate::kLimitExceeded, "a pattern can have at most {} variables", kMaxPatternVariables)
          .At(name.offset);
    }
    if (out.variable == variables_.size()) variables_.push_back(std::move(name));
  }

  [[gnu::noinline]] void AcceptQuantifier(RowPattern& operand) {
    RowPattern repeated{Kind::kRepetition};
    if (Accept('+')) {
      repeated.min = 1;
    } else if (Accept('?')) {
      repeated.max = 1;
    } else if (rest_.empty() && tokens_.At("{") && !tokens_.Peek(1).spelling.starts_with('-')) {
      ParseBounds(repeated);
    } else if (!Accept('*')) {
      return;
    }
    repeated.reluctant = Accept('?');
    repeated.parts.push_back(std::move(operand));
    operand = std::move(repeated);
  }

  // {n}, {n,}, {,m}, {n,m} or {,}
  void ParseBounds(RowPattern& repeated) {
    const size_t offset = tokens_.Take().offset;
    const std::optional<int64_t> min = AcceptCount();
    const bool is_range = tokens_.Accept(",");
    if (!min && !is_range) Fail("a number");
    repeated.min = min.value_or(0);
    repeated.max = is_range ? AcceptCount() : min;
    Expect('}');
    if (!repeated.max || repeated.min <= *repeated.max) return;
    throw Error(sqlstate::kBadParameter, "a quantifier asks for at least {} and at most {} repetitions", repeated.min,
                *repeated.max)
        .At(offset);
  }

  std::optional<int64_t> AcceptCount() {
    if (!tokens_.At(Token::Kind::kNumber)) return std::nullopt;
    const std::optional<int64_t> count = ParseInteger(tokens_.Peek().text);
    if (!count) Fail("a whole number of repetitions");
    tokens_.Take();
    return count;
  }

  TokenCursor& tokens_;
  std::vector<ast::Name>& variables_;
  std::string_view rest_;  // Of the token that was taken last.
};

}  // namespace

RowPattern ParseRowPattern(TokenCursor& tokens, std::vector<ast::Name>& variables) {
  return PatternParser(tokens, variables).ParseGroup();
}

}  // namespace tailrace
