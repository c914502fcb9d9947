#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "sql/ast.h"
#include "sql/lexer.h"

namespace tailrace {

// A position in a script's tokens, with the small steps and the errors that all parts of the parser share.
// A `phrase` is one or more keywords, in lower case, or symbols, with single spaces between them: "order by", "table
// (".
class TokenCursor {
 public:
  explicit TokenCursor(std::string_view script) : tokens_(Tokenize(script)) {}

  // One more level of recursion, for as long as it lives.
  class Nested {
   public:
    explicit Nested(TokenCursor& cursor) : cursor_(cursor) { cursor_.CheckDepth(++cursor_.depth_); }
    ~Nested() { --cursor_.depth_; }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;

   private:
    TokenCursor& cursor_;
  };

  const Token& Peek(size_t ahead = 0) const { return tokens_[std::min(position_ + ahead, tokens_.size() - 1)]; }
  const Token& Take() { return tokens_[std::min(position_++, tokens_.size() - 1)]; }
  size_t Offset() const { return Peek().offset; }
  size_t PreviousEnd() const { return tokens_[position_ - 1].offset + tokens_[position_ - 1].spelling.size(); }

  bool At(Token::Kind kind, size_t ahead = 0) const { return Peek(ahead).kind == kind; }
  bool At(const char* phrase, size_t ahead = 0) const { return Match(phrase, ahead) > 0; }
  bool AtAny(std::initializer_list<const char*> phrases, size_t ahead = 0) const;
  bool Accept(const char* phrase);
  void Expect(const char* phrase);
  std::string ExpectString(std::string_view what);

  // A quoted name, or a word that is not reserved.
  bool AtName() const;
  ast::Name ExpectName();
  // Where no keyword could stand, as after AS or a dot, reserved words are names too.
  ast::Name ExpectLabel();
  // (a, b, ...), or nothing if no parenthesis follows.
  std::vector<ast::Name> AcceptNameList();
  // [AS] name
  std::optional<ast::Name> AcceptAlias();

  // A syntax error at the next token. `expected` goes into the hint.
  [[noreturn]] void Fail(std::string_view expected) const;
  // The same, where one of some keywords is due: the hint offers the nearest, if the next word looks like a slip.
  [[noreturn]] void FailWithKeywords(std::string_view expected, std::string_view keywords) const;
  [[noreturn]] void Unsupported(std::string_view what, std::string_view hint = {}) const;
  // Says that the phrase is not supported, if one of them is next.
  void Refuse(std::initializer_list<const char*> phrases) const;
  void CheckDepth(int depth) const;

 private:
  // The number of tokens that the phrase covers, or 0 if it is not there.
  size_t Match(std::string_view phrase, size_t ahead) const;
  Error SyntaxError() const;

  std::vector<Token> tokens_;
  size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace tailrace
