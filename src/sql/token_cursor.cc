#include "sql/token_cursor.h"

#include "sql/parser.h"

namespace tailrace {
namespace {

using TokenKind = Token::Kind;

// Few words are reserved, since real files have columns called time, user or offset. Both lists are sorted.
constexpr std::string_view kReserved[] = {
    "all",      "and",       "as",   "asc",    "case",  "cast",  "create", "default", "desc",
    "distinct", "else",      "end",  "except", "false", "for",   "from",   "group",   "having",
    "in",       "intersect", "into", "limit",  "not",   "null",  "on",     "or",      "order",
    "select",   "table",     "then", "true",   "union", "using", "when",   "where",   "with"};
// These may go on from an expression or a table, so they are aliases only after AS.
constexpr std::string_view kNeedAs[] = {
    "between", "cross",           "emit",    "fetch",  "full",    "ilike",     "inner", "is",          "join",  "left",
    "like",    "match_recognize", "natural", "offset", "qualify", "returning", "right", "tablesample", "window"};
static_assert(std::ranges::is_sorted(kReserved) && std::ranges::is_sorted(kNeedAs));

}  // namespace

std::span<const std::string_view> ReservedWords() { return kReserved; }

bool IsPlainName(std::string_view name) {
  // These open other things than a column in a list of columns, or stand for a value.
  constexpr std::string_view kTaken[] = {"array",   "check",  "constraint", "current_date", "current_timestamp",
                                         "exclude", "exists", "foreign",    "if",           "localtimestamp",
                                         "primary", "unique"};
  const std::string word = ToLower(name);
  const auto belongs = [](char c) { return IsLetter(c) || IsDigit(c) || c == '_'; };
  return !word.empty() && !IsDigit(word[0]) && std::ranges::all_of(word, belongs) &&
         !std::ranges::binary_search(kReserved, word) && !std::ranges::binary_search(kNeedAs, word) &&
         std::ranges::count(kTaken, word) == 0;
}

// What a parenthesis holds may show only after any number of inner ones. One pass from the end settles them all, and
// the parser never has to go back.
TokenCursor::TokenCursor(std::vector<Token> tokens) : tokens_(std::move(tokens)), opens_query_(tokens_.size()) {
  std::vector<size_t> unmatched;
  size_t after_inner = 0;  // The token after the match of the opening parenthesis that was seen last.
  for (size_t i = tokens_.size(); i-- > 0;) {
    if (!At(TokenKind::kPunctuation, i)) continue;
    if (At(")", i)) unmatched.push_back(i);
    if (!At("(", i)) continue;
    opens_query_[i] =
        opens_query_[i + 1]
            ? AtAny({")", "union", "intersect", "except", "order", "limit", "offset", "fetch", "emit"}, after_inner)
            : AtAny({"select", "with", "values (", "table", "istream (", "dstream (", "rstream ("}, i + 1) &&
                  !At("table (", i + 1);
    after_inner = unmatched.empty() ? tokens_.size() : unmatched.back() + 1;
    if (!unmatched.empty()) unmatched.pop_back();
  }
}

TokenCursor TokenCursor::Inside(const Token& string) {
  // Where escapes make the value differ from its spelling, the whole string takes the blame.
  const size_t start = string.spelling.starts_with('$') ? string.spelling.find('$', 1) + 1 : 1;
  const bool verbatim = string.spelling.substr(start).starts_with(string.text);
  const auto in_script = [&](size_t offset) { return string.offset + (verbatim ? start + offset : 0); };
  try {
    std::vector<Token> tokens = Tokenize(string.text);
    for (Token& token : tokens) token.offset = in_script(token.offset);
    return TokenCursor(std::move(tokens));
  } catch (Error& error) {
    error.offset = in_script(error.offset.value_or(0));
    throw;
  }
}

size_t TokenCursor::Match(std::string_view phrase, size_t ahead) const {
  for (size_t count = 1;; ++count) {
    const Token& token = Peek(ahead + count - 1);
    const bool literal =
        token.kind == TokenKind::kString || token.kind == TokenKind::kQuotedName || token.kind == TokenKind::kEnd;
    if (literal || !phrase.starts_with(token.text)) return 0;
    if (phrase.size() == token.text.size()) return count;
    if (phrase[token.text.size()] != ' ') return 0;
    phrase.remove_prefix(token.text.size() + 1);
  }
}

bool TokenCursor::AtAny(std::initializer_list<const char*> phrases, size_t ahead) const {
  return std::ranges::any_of(phrases, [&](const char* phrase) { return At(phrase, ahead); });
}

bool TokenCursor::Accept(const char* phrase) {
  const size_t count = Match(phrase, 0);
  position_ += count;
  return count > 0;
}

void TokenCursor::Expect(const char* phrase) {
  if (!Accept(phrase)) Fail(IsLetter(phrase[0]) ? ToUpper(phrase) : Quoted(phrase, '"'));
}

bool TokenCursor::AcceptAny(std::initializer_list<const char*> phrases) {
  return std::ranges::any_of(phrases, [&](const char* phrase) { return Accept(phrase); });
}

void TokenCursor::ExpectListEnd() {
  if (!Accept(")")) Fail("\",\" or \")\"");
}

std::string TokenCursor::ExpectString(std::string_view what) {
  if (!At(TokenKind::kString)) Fail(fmt::format("{} in single quotes", what));
  return Take().text;
}

bool TokenCursor::AtName() const {
  return At(TokenKind::kQuotedName) || (At(TokenKind::kWord) && !std::ranges::binary_search(kReserved, Peek().text));
}

ast::Name TokenCursor::ExpectName() {
  if (At(TokenKind::kWord) && !AtName()) {
    throw SyntaxError().WithHint(fmt::format("Expected a name. {} is a reserved word; as a name, write \"{}\".",
                                             ToUpper(Peek().text), Peek().spelling));
  }
  return ExpectLabel();
}

ast::Name TokenCursor::ExpectLabel() {
  const bool quoted = At(TokenKind::kQuotedName);
  if (!quoted && !At(TokenKind::kWord)) Fail("a name");
  const Token& token = Take();
  return {quoted ? token.text : std::string(token.spelling), quoted, token.offset};
}

void TokenCursor::SkipSchema() {
  const std::string& schema = Peek().text;
  if (schema != "public" && schema != "pg_catalog" && schema != "information_schema" && schema != "tailrace") {
    Unsupported("a schema other than public");
  }
  position_ += 2;
}

ast::Name TokenCursor::ExpectObjectName() {
  if (!AtName() || !At(".", 1)) return ExpectName();
  if (Peek().text != "public") Unsupported("a schema other than public");
  position_ += 2;
  return ExpectLabel();
}

std::vector<ast::Name> TokenCursor::AcceptNameList() {
  std::vector<ast::Name> names;
  if (!Accept("(")) return names;
  do {
    names.push_back(ExpectName());
  } while (Accept(","));
  Expect(")");
  return names;
}

std::optional<ast::Name> TokenCursor::AcceptAlias() {
  if (Accept("as")) return ExpectLabel();
  if (!AtName() || (At(TokenKind::kWord) && std::ranges::binary_search(kNeedAs, Peek().text))) return std::nullopt;
  if (AtAny({"partition by", "semi join", "anti join"})) return std::nullopt;
  if (At("asof") && AtAny({"join", "inner", "left", "right", "full"}, 1)) return std::nullopt;
  return ExpectLabel();
}

Error TokenCursor::SyntaxError() const {
  if (At(TokenKind::kEnd)) return Error(sqlstate::kSyntax, "syntax error at end of input").At(Offset());
  return Error(sqlstate::kSyntax, "syntax error at or near {}", Excerpt(Peek().spelling, 40)).At(Offset());
}

void TokenCursor::Fail(std::string_view expected) const {
  throw SyntaxError().WithHint(fmt::format("Expected {}.", expected));
}

void TokenCursor::FailWithKeywords(std::string_view expected, std::string_view keywords) const {
  const std::vector<std::string_view> words = Split(keywords, ' ');
  const std::vector<std::string> candidates(words.begin(), words.end());
  // A misspelled clause keyword passes for an alias, so the slip may be one token back.
  for (size_t back = 0; back <= std::min<size_t>(position_, 1); ++back) {
    const Token& token = tokens_[position_ - back];
    if (token.kind != TokenKind::kWord || token.text.size() < 3) continue;
    const std::string word = ToUpper(token.text);
    const std::string nearest = NearestName(word, candidates);
    if (nearest.empty() || nearest == word || std::ranges::binary_search(kReserved, token.text)) continue;
    throw SyntaxError().WithHint(back == 0 ? fmt::format("Did you mean {}?", nearest)
                                           : fmt::format("Did you mean {} for \"{}\"?", nearest, token.spelling));
  }
  Fail(expected);
}

void TokenCursor::Unsupported(std::string_view what, std::string_view hint) const {
  throw Error(sqlstate::kNotSupported, "{} is not supported yet", what).WithHint(std::string(hint)).At(Offset());
}

void TokenCursor::Refuse(std::initializer_list<const char*> phrases) const {
  for (const char* phrase : phrases) {
    if (!At(phrase)) continue;
    const std::string_view words = phrase;
    Unsupported(ToUpper(words.substr(0, words.find(" ("))));
  }
}

void TokenCursor::CheckDepth(int depth) const {
  if (depth <= kMaxNesting) return;
  throw Error(sqlstate::kTooComplex, "the statement is nested more than {} levels deep", kMaxNesting).At(Offset());
}

}  // namespace tailrace
