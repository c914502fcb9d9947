#include "sql/lexer.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tailrace {
namespace {

using TokenKind = Token::Kind;
constexpr size_t kNone = std::string_view::npos;

bool IsOneOf(char c, std::string_view set) { return set.find(c) != kNone; }
bool StartsName(char c) { return IsLetter(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80; }
bool ContinuesTag(char c) { return StartsName(c) || IsDigit(c); }
bool ContinuesName(char c) { return ContinuesTag(c) || c == '$'; }
bool IsOperatorCharacter(char c) { return IsOneOf(c, "+-*/<>=~!@#%^&|?"); }

// The position of the first byte that no text may hold, or kNone.
size_t FindBadByte(std::string_view text) {
  const size_t bad = std::min(ValidUtf8Prefix(text), text.find('\0'));
  return bad < text.size() ? bad : kNone;
}

Error BadByte(char byte) {
  return {sqlstate::kBadEncoding, "invalid byte sequence for encoding \"UTF8\": 0x{:02x}", static_cast<uint8_t>(byte)};
}

class Lexer {
 public:
  explicit Lexer(std::string_view script) : script_(script) {}

  std::vector<Token> Run() {
    if (const size_t bad = FindBadByte(script_); bad != kNone) throw BadByte(script_[bad]).At(bad);
    Accept("\xEF\xBB\xBF");  // Some editors put a byte order mark first.
    size_t last_end = position_;
    while (SkipBlanks()) {
      start_ = position_;
      ReadToken();
      last_end = position_;
    }
    // The caret of "at end of input" belongs after the last token, not after trailing comments.
    tokens_.push_back({.offset = last_end});
    return std::move(tokens_);
  }

  Token Scan(size_t offset) {
    position_ = offset;
    forgiving_ = true;
    try {
      if (!SkipBlanks()) return {.offset = position_};
      start_ = position_;
      ReadToken();
    } catch (const Error&) {
      position_ = unfinished_ ? script_.size() : std::max(position_, start_ + 1);
      return {unfinished_ ? TokenKind::kUnfinished : TokenKind::kMalformed, "", start_, Spelling()};
    }
    start_ = tokens_.front().offset;
    return {tokens_.front().kind, std::move(tokens_.front().text), start_, Spelling()};
  }

 private:
  char Peek(size_t ahead = 0) const { return position_ + ahead < script_.size() ? script_[position_ + ahead] : '\0'; }
  bool At(std::string_view text) const { return script_.substr(position_).starts_with(text); }
  std::string_view Spelling() const { return script_.substr(start_, position_ - start_); }
  void Emit(TokenKind kind, std::string text) { tokens_.push_back({kind, std::move(text), start_, Spelling()}); }

  bool Accept(std::string_view text) {
    if (!At(text)) return false;
    position_ += text.size();
    return true;
  }

  void SkipWhile(bool (*belongs)(char)) {
    while (belongs(Peek())) ++position_;
  }

  [[noreturn]] void Fail(std::string_view problem) const {
    throw Error(sqlstate::kSyntax, "{} at or near {}", problem, Excerpt(Spelling(), 40)).At(start_);
  }

  [[noreturn]] void FailUnfinished(std::string_view problem) {
    unfinished_ = true;
    Fail(problem);
  }

  void SkipSpaceAndLineComments() {
    for (SkipWhile(IsSpace); At("--"); SkipWhile(IsSpace)) {
      SkipWhile([](char c) { return c != '\n' && c != '\r' && c != '\0'; });
    }
  }

  // False at the end of the script.
  bool SkipBlanks() {
    for (SkipSpaceAndLineComments(); At("/*"); SkipSpaceAndLineComments()) {
      start_ = position_;
      size_t depth = 0;
      do {
        if (position_ == script_.size()) FailUnfinished("unterminated /* comment");
        if (Accept("/*")) {
          ++depth;
        } else if (Accept("*/")) {
          --depth;
        } else {
          ++position_;
        }
      } while (depth > 0);
    }
    return position_ < script_.size();
  }

  void ReadToken() {
    const char c = Peek();
    if (c == '\'') return ReadString(/*escapes=*/false);
    if (ToLower(c) == 'e' && Peek(1) == '\'') return ReadString(/*escapes=*/true);
    if (IsOneOf(c, "bBxX") && Peek(1) == '\'') {
      throw Error(sqlstate::kNotSupported, "a bit string is not supported yet").At(start_);
    }
    if (ToLower(c) == 'u' && Peek(1) == '&' && IsOneOf(Peek(2), "'\"")) {
      throw Error(sqlstate::kNotSupported, "U& is not supported yet").WithHint("Write E'\\u00e9'.").At(start_);
    }
    if (c == '"' || c == '`') return ReadQuotedName();
    if (c == '$') return ReadDollarString();
    if (IsDigit(c) || (c == '.' && IsDigit(Peek(1)))) return ReadNumber();
    if (StartsName(c)) {
      SkipWhile(ContinuesName);
      return Emit(TokenKind::kWord, ToLower(Spelling()));
    }
    if (IsOperatorCharacter(c)) return ReadOperator();
    if (!Accept("::")) ++position_;
    if (!IsOneOf(c, "()[]{},;.:")) Fail("syntax error");
    Emit(TokenKind::kPunctuation, std::string(Spelling()));
  }

  // After these a unit may touch its number, as in WITHIN 5min.
  bool FollowsWordOfLength() const {
    if (tokens_.empty() || tokens_.back().kind != TokenKind::kWord) return false;
    const std::string& word = tokens_.back().text;
    return word == "within" || word == "range" || word == "slide" || word == "every";
  }

  void ReadNumber() {
    SkipWhile(IsDigit);
    if (Accept(".")) SkipWhile(IsDigit);
    const size_t sign = IsOneOf(Peek(1), "+-") ? 1 : 0;
    if (ToLower(Peek()) == 'e' && IsDigit(Peek(1 + sign))) {
      position_ += 1 + sign;
      SkipWhile(IsDigit);
    }
    if (StartsName(Peek()) && !FollowsWordOfLength()) {
      SkipWhile(ContinuesName);
      Fail("trailing junk after numeric literal");
    }
    Emit(TokenKind::kNumber, std::string(Spelling()));
  }

  void ReadOperator() {
    while (IsOperatorCharacter(Peek()) && !At("--") && !At("/*")) ++position_;
    const size_t end = position_;
    // Trailing signs are operators of their own, so that a<-1 is a < -1, unless the symbol is not standard SQL anyway.
    if (Spelling().find_first_of("~!@#%^&|?") == kNone) {
      while (position_ > start_ + 1 && IsOneOf(script_[position_ - 1], "+-")) --position_;
    }
    Emit(Spelling() == "=>" ? TokenKind::kPunctuation : TokenKind::kOperator,
         std::string(Spelling() == "!=" ? "<>" : Spelling()));
    // All at once, since scanning the rest again for each sign would take quadratic time.
    while (position_ < end) {
      start_ = position_++;
      Emit(TokenKind::kOperator, std::string(Spelling()));
    }
  }

  // Reads from an opening quote to past the closing one.
  void ReadQuoted(std::string& text, bool escapes, std::string_view unterminated) {
    const char quote = script_[position_++];
    while (true) {
      if (position_ == script_.size()) FailUnfinished(unterminated);
      const char c = script_[position_++];
      if (c == quote) {
        if (Peek() != quote) return;
        ++position_;
      }
      if (c == '\\' && escapes && position_ < script_.size()) {
        ReadEscape(text);
      } else {
        text += c;
      }
    }
  }

  void ReadQuotedName() {
    std::string name;
    ReadQuoted(name, /*escapes=*/false, "unterminated quoted identifier");
    if (name.empty()) Fail("zero-length delimited identifier");
    Emit(TokenKind::kQuotedName, std::move(name));
  }

  void ReadString(bool escapes) {
    if (escapes) ++position_;
    std::string value;
    size_t end = 0;
    // Strings with a line break between them are one string.
    do {
      ReadQuoted(value, escapes, "unterminated quoted string");
      end = position_;
      SkipSpaceAndLineComments();
    } while (Peek() == '\'' && script_.substr(end, position_ - end).find_first_of("\r\n") != kNone);
    position_ = end;
    if (const size_t bad = FindBadByte(value); bad != kNone) throw BadByte(value[bad]).At(start_);
    Emit(TokenKind::kString, std::move(value));
  }

  char32_t ReadDigits(int base, size_t at_most) {
    char32_t value = 0;
    for (; at_most > 0 && HexValue(Peek()) >= 0 && HexValue(Peek()) < base; --at_most) {
      value = value * base + HexValue(script_[position_++]);
    }
    return value;
  }

  // uXXXX or UXXXXXXXX
  char32_t ReadCodeUnit() {
    const size_t digits = script_[position_++] == 'u' ? 4 : 8;
    const size_t first = position_;
    const char32_t unit = ReadDigits(16, digits);
    if (position_ != first + digits) {
      throw Error(sqlstate::kBadEscape, "invalid Unicode escape")
          .WithHint("Unicode escapes must be \\uXXXX or \\UXXXXXXXX.")
          .At(first - 2);
    }
    return unit;
  }

  char32_t ReadCodePoint() {
    char32_t code_point = ReadCodeUnit();
    if (code_point >= 0xD800 && code_point < 0xE000) {
      const char32_t low = Accept("\\") && ToLower(Peek()) == 'u' ? ReadCodeUnit() : 0;
      if (code_point >= 0xDC00 || low < 0xDC00 || low >= 0xE000) Fail("invalid Unicode surrogate pair");
      code_point = 0x10000 + ((code_point - 0xD800) << 10) + (low - 0xDC00);
    }
    if (code_point == 0 || code_point > 0x10FFFF) Fail("invalid Unicode escape value");
    return code_point;
  }

  // What follows a backslash.
  void ReadEscape(std::string& value) {
    const char c = Peek();
    if (ToLower(c) == 'u' && !forgiving_) {  // An error here would lose the end of the string.
      AppendCodePoint(value, ReadCodePoint());
    } else if (c >= '0' && c <= '7') {
      value += static_cast<char>(ReadDigits(8, 3));
    } else if (c == 'x' && HexValue(Peek(1)) >= 0) {
      ++position_;
      value += static_cast<char>(ReadDigits(16, 2));
    } else {
      ++position_;
      const size_t named = std::string_view("bfnrt").find(c);
      value += named == kNone ? c : "\b\f\n\r\t"[named];
    }
  }

  // $tag$ text $tag$, or else $1, or $name, which patterns use.
  void ReadDollarString() {
    ++position_;
    if (IsDigit(Peek())) {
      SkipWhile(IsDigit);
      return Emit(TokenKind::kParameter, std::string(Spelling()));
    }
    SkipWhile(ContinuesTag);
    if (!Accept("$")) return Emit(TokenKind::kPunctuation, std::string(Spelling()));
    const std::string_view delimiter = Spelling();
    const size_t first = position_;
    const size_t end = script_.find(delimiter, first);
    if (end == kNone) FailUnfinished("unterminated dollar-quoted string");
    position_ = end + delimiter.size();
    Emit(TokenKind::kString, std::string(script_.substr(first, end - first)));
  }

  std::string_view script_;
  size_t start_ = 0;  // Of the token being read.
  size_t position_ = 0;
  std::vector<Token> tokens_;
  bool forgiving_ = false;
  bool unfinished_ = false;
};

}  // namespace

std::vector<Token> Tokenize(std::string_view script) { return Lexer(script).Run(); }

Token ScanToken(std::string_view text, size_t offset) { return Lexer(text).Scan(offset); }

}  // namespace tailrace
