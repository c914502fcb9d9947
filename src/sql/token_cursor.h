#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "sql/ast.h"
#include "sql/lexer.h"

namespace tailrace {

// A position in a script's tokens, with the small steps and the errors that all parts of the parser share.
// A `phrase` is one or more keywords, in lower case, or symbols, with single spaces between them, such as "order by".
// In lower case.
std::span<const std::string_view> ReservedWords();

// Whether a table or a column can be given this name without quotes.
bool IsPlainName(std::string_view name);

class TokenCursor {
 public:
  explicit TokenCursor(std::string_view script) : TokenCursor(Tokenize(script)) {}
  // Over the SQL inside a string, which must outlive the cursor. Offsets are still those of the script.
  static TokenCursor Inside(const Token& string);

  // Counted apart, so that a * (b * (...)) is one level for each operator and not two.
  enum class Recursion : uint8_t { kBrackets, kArguments };

  // One more level of recursion, for as long as it lives.
  class Nested {
   public:
    explicit Nested(TokenCursor& cursor, Recursion kind = Recursion::kBrackets)
        : depth_(cursor.depths_[static_cast<size_t>(kind)]) {
      cursor.CheckDepth(++depth_);
    }
    ~Nested() { --depth_; }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;

   private:
    int& depth_;
  };

  // Chains like a + b + c and a JOIN b JOIN c make a tall tree without recursion, so height is counted too. What is
  // parsed while this lives is measured apart from what came before it.
  class Subtree {
   public:
    explicit Subtree(TokenCursor& cursor) : height_(cursor.height_), siblings_(std::exchange(height_, 0)) {}
    ~Subtree() { height_ = std::max(height_, siblings_); }
    Subtree(const Subtree&) = delete;
    Subtree& operator=(const Subtree&) = delete;

   private:
    int& height_;
    int siblings_;
  };

  // Counts a level on top of all that has been parsed for the present Subtree.
  void Grow() { CheckDepth(++height_); }

  const Token& Peek(size_t ahead = 0) const { return tokens_[std::min(position_ + ahead, tokens_.size() - 1)]; }
  const Token& Take() { return tokens_[std::min(position_++, tokens_.size() - 1)]; }
  size_t Offset() const { return Peek().offset; }
  const Token& Previous() const { return tokens_[position_ - 1]; }
  // Makes a token ahead another operator. It keeps its spelling, for messages.
  void ReadAsOperator(size_t ahead, std::string_view symbol) {
    tokens_[position_ + ahead].kind = Token::Kind::kOperator;
    tokens_[position_ + ahead].text = symbol;
  }
  size_t PreviousEnd() const { return tokens_[position_ - 1].offset + tokens_[position_ - 1].spelling.size(); }

  bool At(Token::Kind kind, size_t ahead = 0) const { return Peek(ahead).kind == kind; }
  bool At(const char* phrase, size_t ahead = 0) const { return Match(phrase, ahead) > 0; }
  bool AtAny(std::initializer_list<const char*> phrases, size_t ahead = 0) const;
  bool Accept(const char* phrase);
  void Expect(const char* phrase);
  // Takes the first of the phrases that is next.
  bool AcceptAny(std::initializer_list<const char*> phrases);
  std::string ExpectString(std::string_view what);
  // The parenthesis that closes a list.
  void ExpectListEnd();

  bool AtStatementEnd(size_t ahead = 0) const { return At(";", ahead) || At(Token::Kind::kEnd, ahead); }
  // Whether a parenthesis is next that holds a query: ((SELECT 1) UNION ...), but not ((SELECT 1) + 1).
  bool AtSubquery() const { return position_ < opens_query_.size() && opens_query_[position_]; }

  // A quoted name, or a word that is not reserved.
  bool AtName() const;
  ast::Name ExpectName();
  // Where no keyword could stand, as after AS or a dot, reserved words are names too.
  ast::Name ExpectLabel();
  // The name of a schema that can be read, and its dot.
  void SkipSchema();
  // [public.]name
  ast::Name ExpectObjectName();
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

  bool in_function_body = false;  // Where $1 has a meaning.
  // A statement's or a clause's own kinds of operand. It gives false, having taken nothing, if none of them is next.
  std::function<bool(ast::Expr&)> accept_operand;

 private:
  explicit TokenCursor(std::vector<Token> tokens);

  void CheckDepth(int depth) const;
  // The number of tokens that the phrase covers, or 0 if it is not there.
  size_t Match(std::string_view phrase, size_t ahead) const;
  Error SyntaxError() const;

  std::vector<Token> tokens_;
  std::vector<bool> opens_query_;  // For each token.
  size_t position_ = 0;
  std::array<int, 2> depths_{};
  int height_ = 0;
};

}  // namespace tailrace
