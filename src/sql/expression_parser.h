#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "sql/ast.h"
#include "sql/token_cursor.h"

namespace tailrace {

// A Pratt parser. Operators are in expression_parser.cc, and what stands between them in operand_parser.cc and
// call_parser.cc.
// Nodes are filled in where they will stay: one held by value in each frame would overflow the stack at 1,000 levels.
class ExpressionParser {
 public:
  explicit ExpressionParser(TokenCursor& tokens) : tokens_(tokens) {}

  void Parse(ast::Expr& out) { ParseAbove(Precedence::kNone, out); }
  // Up to the next AND or OR.
  void ParseConjunct(ast::Expr& out) { ParseAbove(Precedence::kAnd, out); }
  // name(arguments), with none of the clauses that may follow it in an expression.
  void ParseBareCall(ast::Expr& call);
  // With those.
  void ParseCall(ast::Expr& call);

 private:
  // PostgreSQL's, from loosest to tightest.
  enum class Precedence : uint8_t {
    kNone,
    kOr,
    kAnd,
    kNot,
    kIs,
    kComparison,
    kMatch,  // BETWEEN, IN, LIKE
    kOtherOperator,
    kSum,
    kProduct,
    kPower,
    kTimeZone,
    kSign,
    kPostfix,  // :: and subscripts
  };

  // Takes in the operators that bind tighter than `floor`.
  void ParseAbove(Precedence floor, ast::Expr& out);
  // Parses one more argument of `parent`.
  void AddArgument(ast::Expr& parent, Precedence floor = Precedence::kNone);
  void AddArgumentList(ast::Expr& parent);
  // Makes `node` the first argument of a new node, which takes its place.
  static void Wrap(ast::Expr& node, ast::Expr::Kind kind, size_t offset, std::string_view text = {});
  static void AddLiteral(ast::Expr& parent, ast::Expr::Kind kind, size_t offset, std::string_view text = {});
  void Negate(ast::Expr& node);

  Precedence NextPrecedence() const;
  void ParsePrefixed(ast::Expr& out);
  void ParseInfix(Precedence precedence, ast::Expr& left);
  void ParseSymbol(Precedence precedence, ast::Expr& left);
  void ParseIs(ast::Expr& left);
  void ParseMatch(ast::Expr& left);
  void ParseIn(ast::Expr& left, size_t offset);
  bool AtQuantifier() const { return tokens_.AtAny({"any (", "some (", "all ("}); }
  void ParseQuantified(ast::Expr& call, bool negated);
  void ParseSubscript(ast::Expr& left);

  void ParseOperand(ast::Expr& out);
  void ParseParenthesized(ast::Expr& out);
  bool AcceptConstructor(ast::Expr& out);
  void ParseArray(ast::Expr& out);
  bool AcceptLiteral(ast::Expr& out);
  bool AcceptClock(ast::Expr& out);
  void ParseColumn(ast::Expr& out);
  void ParseCase(ast::Expr& out);
  void ParseCastType(ast::Expr& cast);

  bool AtCall() const;
  void RefuseFunction() const;
  void ParsePlainArguments(ast::Expr& call);
  void ParseExtract(ast::Expr& call);
  void ParseSubstring(ast::Expr& call);
  void ParseTrim(ast::Expr& call);
  void AcceptNullTreatment(ast::Expr& call);
  void ParseWithinGroup(ast::Expr& call);
  void ParseCallSuffix(ast::Expr& call);

  TokenCursor& tokens_;
};

// For the clauses that a subquery can recurse through.
inline void ParseExpression(TokenCursor& tokens, ast::Expr& out) { ExpressionParser(tokens).Parse(out); }

// a, b, ...
void ParseExpressionList(TokenCursor& tokens, std::vector<ast::Expr>& out);

inline ast::Expr ParseExpression(TokenCursor& tokens) {
  ast::Expr expr;
  ExpressionParser(tokens).Parse(expr);
  return expr;
}

}  // namespace tailrace
