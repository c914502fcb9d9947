#include "sql/expression_parser.h"

#include <utility>

#include "sql/query_parser.h"
#include "sql/type_parser.h"

namespace tailrace {

using ast::Expr;
using Kind = ast::Expr::Kind;

void ExpressionParser::ParseAbove(Precedence floor, Expr& out) {
  const TokenCursor::Subtree subtree(tokens_);
  ParsePrefixed(out);
  for (Precedence next = NextPrecedence(); next > floor; next = NextPrecedence()) ParseInfix(next, out);
}

void ExpressionParser::AddArgument(Expr& parent, Precedence floor) {
  const TokenCursor::Nested nested(tokens_, TokenCursor::Recursion::kArguments);
  ParseAbove(floor, parent.args.emplace_back());
}

void ExpressionParser::AddArgumentList(Expr& parent) {
  do {
    AddArgument(parent);
  } while (tokens_.Accept(","));
}

[[gnu::noinline]] void ExpressionParser::Wrap(Expr& node, Kind kind, size_t offset, std::string_view text) {
  Expr parent{.kind = kind, .offset = offset, .text = std::string(text)};
  parent.args.reserve(2);
  parent.args.push_back(std::move(node));
  node = std::move(parent);
}

[[gnu::noinline]] void ExpressionParser::AddLiteral(Expr& parent, Kind kind, size_t offset, std::string_view text) {
  parent.args.push_back({.kind = kind, .offset = offset, .text = std::string(text)});
}

void ExpressionParser::Negate(Expr& node) {
  Wrap(node, Kind::kCall, node.offset, "not");
  tokens_.Grow();
}

ExpressionParser::Precedence ExpressionParser::NextPrecedence() const {
  const Token& token = tokens_.Peek();
  if (token.kind == Token::Kind::kOperator) {
    const std::string_view symbol = token.text;
    if (symbol == "+" || symbol == "-") return Precedence::kSum;
    if (symbol == "*" || symbol == "/" || symbol == "%") return Precedence::kProduct;
    if (symbol == "^") return Precedence::kPower;
    if (tokens_.AtAny({"=", "<>", "<", "<=", ">", ">="})) return Precedence::kComparison;
    return Precedence::kOtherOperator;
  }
  if (token.kind == Token::Kind::kPunctuation) {
    return token.text == "::" || token.text == "[" ? Precedence::kPostfix : Precedence::kNone;
  }
  if (tokens_.At("or")) return Precedence::kOr;
  if (tokens_.At("and")) return Precedence::kAnd;
  if (tokens_.AtAny({"is", "isnull", "notnull"})) return Precedence::kIs;
  if (tokens_.At("at time zone")) return Precedence::kTimeZone;
  if (tokens_.AtAny({"between", "in", "like", "ilike", "similar to"}, tokens_.At("not") ? 1 : 0)) {
    return Precedence::kMatch;
  }
  if (tokens_.At("operator (")) return Precedence::kOtherOperator;
  if (tokens_.At("collate")) return Precedence::kPostfix;
  tokens_.Refuse({"overlaps ("});
  return Precedence::kNone;
}

void ExpressionParser::ParsePrefixed(Expr& out) {
  out.offset = tokens_.Offset();
  Precedence precedence = Precedence::kNot;
  if (tokens_.At(Token::Kind::kOperator)) {
    // Without this the least BIGINT could not be written.
    if (tokens_.At("-") && tokens_.At(Token::Kind::kNumber, 1) && !tokens_.At("::", 2)) {
      out.kind = Kind::kNumber;
      out.text = tokens_.Take().text;
      out.text += tokens_.Take().text;
      return;
    }
    precedence = NextPrecedence();
    if (precedence != Precedence::kSum && precedence != Precedence::kOtherOperator) tokens_.Fail("an expression");
    if (precedence == Precedence::kSum) precedence = Precedence::kSign;
  } else if (!tokens_.At("not")) {
    return ParseOperand(out);
  }
  out.kind = Kind::kCall;
  out.text = tokens_.Take().text;
  AddArgument(out, precedence);
  tokens_.Grow();
}

void ExpressionParser::ParseInfix(Precedence precedence, Expr& left) {
  const size_t offset = tokens_.Offset();
  switch (precedence) {
    case Precedence::kOr:
    case Precedence::kAnd:
      // Flat, so that a generated chain of any length is one level deep.
      Wrap(left, precedence == Precedence::kOr ? Kind::kOr : Kind::kAnd, offset);
      while (tokens_.Accept(precedence == Precedence::kOr ? "or" : "and")) AddArgument(left, precedence);
      return tokens_.Grow();
    case Precedence::kIs:
      return ParseIs(left);
    case Precedence::kMatch:
      return ParseMatch(left);
    case Precedence::kTimeZone:
      tokens_.Expect("at time zone");
      Wrap(left, Kind::kCall, offset, "timezone");
      AddArgument(left, precedence);
      std::ranges::reverse(left.args);
      return tokens_.Grow();
    case Precedence::kPostfix:
      if (tokens_.Accept("collate")) return ParseCollation(tokens_);
      if (!tokens_.Accept("::")) return ParseSubscript(left);
      Wrap(left, Kind::kCast, offset);
      return ParseCastType(left);
    default:
      return ParseSymbol(precedence, left);
  }
}

void ExpressionParser::ParseSymbol(Precedence precedence, Expr& left) {
  const bool is_spelled_out = tokens_.Accept("operator (");
  if (is_spelled_out) tokens_.Accept("pg_catalog .");
  if (!tokens_.At(Token::Kind::kOperator)) tokens_.Fail("an operator");
  const bool negated = tokens_.At("!~~") || tokens_.At("!~~*");
  const Token& token = tokens_.Take();
  if (is_spelled_out) tokens_.Expect(")");
  std::string_view function = token.text;
  if (negated) function.remove_prefix(1);
  if (function == "~~") function = "like";
  if (function == "~~*") function = "ilike";
  Wrap(left, Kind::kCall, token.offset, function);
  if (AtQuantifier()) return ParseQuantified(left, negated);
  AddArgument(left, precedence);
  tokens_.Grow();
  if (negated) Negate(left);
  if (precedence == Precedence::kComparison && NextPrecedence() == precedence) {
    tokens_.Fail("AND or OR between two comparisons");
  }
}

void ExpressionParser::ParseIs(Expr& left) {
  const Token& keyword = tokens_.Take();
  const bool one_word = keyword.text != "is";
  bool negated = one_word ? keyword.text == "notnull" : tokens_.Accept("not");
  if (one_word || tokens_.Accept("null") || tokens_.Accept("unknown")) {
    Wrap(left, Kind::kCall, keyword.offset, "is_null");
  } else if (tokens_.Accept("distinct from")) {
    Wrap(left, Kind::kCall, keyword.offset, "is_distinct_from");
    AddArgument(left, Precedence::kIs);
  } else if (tokens_.At("true") || tokens_.At("false")) {
    Wrap(left, Kind::kCall, keyword.offset, "is_distinct_from");
    const Token& truth = tokens_.Take();
    AddLiteral(left, Kind::kBoolean, truth.offset, truth.text);
    negated = !negated;
  } else {
    tokens_.Fail("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM");
  }
  tokens_.Grow();
  if (negated) Negate(left);
}

void ExpressionParser::ParseMatch(Expr& left) {
  const size_t offset = tokens_.Offset();
  const bool negated = tokens_.Accept("not");
  if (tokens_.Accept("in")) {
    ParseIn(left, offset);
  } else if (tokens_.Accept("between")) {
    Wrap(left, Kind::kBetween, offset);
    left.symmetric = !tokens_.Accept("asymmetric") && tokens_.Accept("symmetric");
    AddArgument(left, Precedence::kMatch);
    tokens_.Expect("and");
    AddArgument(left, Precedence::kMatch);
  } else {
    Wrap(left, Kind::kCall, offset, tokens_.Accept("similar to") ? "similar_to" : tokens_.Take().text.c_str());
    if (left.text != "similar_to" && AtQuantifier()) return ParseQuantified(left, negated);
    AddArgument(left, Precedence::kMatch);
    if (tokens_.Accept("escape")) AddArgument(left, Precedence::kMatch);
  }
  tokens_.Grow();
  if (negated) Negate(left);
}

void ExpressionParser::ParseIn(Expr& left, size_t offset) {
  if (tokens_.AtSubquery()) {
    Wrap(left, Kind::kQuantified, offset, "=");
    left.query = ParseSubquery(tokens_);
    return;
  }
  Wrap(left, Kind::kIn, offset);
  tokens_.Expect("(");
  AddArgumentList(left);
  tokens_.Expect(")");
}

// `call` has its operator and its left operand.
void ExpressionParser::ParseQuantified(Expr& call, bool negated) {
  call.kind = Kind::kQuantified;
  call.all = (tokens_.Take().text == "all") != negated;
  if (tokens_.AtSubquery()) {
    call.query = ParseSubquery(tokens_);
  } else {
    tokens_.Expect("(");
    AddArgument(call);
    tokens_.Expect(")");
  }
  tokens_.Grow();
  if (negated) Negate(call);
}

void ExpressionParser::ParseSubscript(Expr& left) {
  Wrap(left, Kind::kCall, tokens_.Take().offset, "subscript");
  if (tokens_.At(":")) {
    AddLiteral(left, Kind::kNumber, left.offset, "-2147483648");
  } else {
    AddArgument(left);
  }
  if (tokens_.Accept(":")) {
    left.text = "array_slice";
    if (tokens_.At("]")) {
      AddLiteral(left, Kind::kNumber, left.offset, "2147483647");
    } else {
      AddArgument(left);
    }
  }
  tokens_.Expect("]");
  tokens_.Grow();
}

void ParseExpressionList(TokenCursor& tokens, std::vector<Expr>& out) {
  do {
    ParseExpression(tokens, out.emplace_back());
  } while (tokens.Accept(","));
}

}  // namespace tailrace
