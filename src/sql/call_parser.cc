// The part of ExpressionParser that reads calls, with the keywords that some have among their arguments or after them.

#include "sql/expression_parser.h"
#include "sql/order_parser.h"

namespace tailrace {

using ast::Expr;
using Kind = ast::Expr::Kind;

[[gnu::noinline]] bool ExpressionParser::AtCall() const {
  return tokens_.AtName() && (tokens_.At("(", 1) || (tokens_.At(".", 1) && tokens_.At("(", 3)));
}

[[gnu::noinline]] void ExpressionParser::RefuseFunction() const {
  tokens_.Refuse({"try_cast"});
  if (tokens_.AtAny({"istream", "dstream", "rstream"})) {
    const std::string name = ToUpper(tokens_.Peek().text);
    throw Error(sqlstate::kSyntax, "{} goes around the whole select list or a whole query", name)
        .WithHint(fmt::format("Write SELECT {0}(a, b) FROM ..., or {0}(SELECT a, b FROM ...).", name))
        .At(tokens_.Offset());
  }
  if (tokens_.AtAny({"any", "some"})) tokens_.Fail("an operator before ANY or SOME");
  if (tokens_.AtAny({"tumble", "hop", "cumulate", "session", "tumble_start", "tumble_end", "hop_start", "hop_end"})) {
    throw Error(sqlstate::kSyntax, "{} cannot stand in an expression", ToUpper(tokens_.Peek().text))
        .WithHint("Windows go in FROM: FROM TUMBLE(stream, time, INTERVAL '1' MINUTE) GROUP BY window_start.")
        .At(tokens_.Offset());
  }
}

void ExpressionParser::ParseCall(Expr& call) {
  ParseBareCall(call);
  ParseCallSuffix(call);
  tokens_.Grow();
}

void ExpressionParser::ParseBareCall(Expr& call) {
  if (tokens_.At(".", 1)) tokens_.SkipSchema();
  RefuseFunction();
  call.kind = Kind::kCall;
  call.offset = tokens_.Offset();
  call.text = tokens_.Take().text;
  tokens_.Expect("(");
  if (call.text == "extract") {
    ParseExtract(call);
  } else if (call.text == "position") {
    AddArgument(call, Precedence::kMatch);
    tokens_.Expect("in");
    AddArgument(call, Precedence::kMatch);
    std::ranges::reverse(call.args);
  } else if (call.text == "substring" || call.text == "overlay") {
    ParseSubstring(call);
  } else if (call.text == "trim") {
    ParseTrim(call);
  } else if (!tokens_.At(")")) {
    ParsePlainArguments(call);
  }
  tokens_.Expect(")");
}

void ExpressionParser::ParsePlainArguments(Expr& call) {
  if (tokens_.At("* )")) return AddLiteral(call, Kind::kStar, tokens_.Take().offset);
  call.distinct = !tokens_.Accept("all") && tokens_.Accept("distinct");
  AddArgumentList(call);
  if (tokens_.At("=>")) tokens_.Unsupported("a named argument");
  AcceptNullTreatment(call);
  if (!tokens_.At("order")) return;
  const TokenCursor::Nested nested(tokens_);
  AcceptOrderBy(tokens_, call.order_by);
  AcceptNullTreatment(call);
}

void ExpressionParser::ParseExtract(Expr& call) {
  if (!tokens_.At(Token::Kind::kString) && !tokens_.AtName()) tokens_.Fail("a unit, such as HOUR");
  const Token& unit = tokens_.Take();
  AddLiteral(call, Kind::kString, unit.offset, unit.text);
  if (!tokens_.Accept(",")) tokens_.Expect("from");
  AddArgument(call);
}

// SUBSTRING(x [FROM a] [FOR n]) and OVERLAY(x PLACING y FROM a [FOR n]), or either with commas.
void ExpressionParser::ParseSubstring(Expr& call) {
  AddArgument(call);
  if (tokens_.Accept(",")) return AddArgumentList(call);
  if (call.text == "overlay") {
    tokens_.Expect("placing");
    AddArgument(call);
  } else if (tokens_.Accept("for")) {
    AddArgument(call);
    if (tokens_.Accept("from")) {
      AddArgument(call);
    } else {
      AddLiteral(call, Kind::kNumber, call.offset, "1");
    }
    return std::reverse(call.args.begin() + 1, call.args.end());
  }
  if (tokens_.At("similar")) tokens_.Unsupported("SUBSTRING with SIMILAR");
  tokens_.Expect("from");
  AddArgument(call);
  if (tokens_.Accept("for")) AddArgument(call);
}

// TRIM([BOTH | LEADING | TRAILING] [[characters] FROM] x [, characters])
void ExpressionParser::ParseTrim(Expr& call) {
  call.text = tokens_.Accept("leading") ? "ltrim" : tokens_.Accept("trailing") ? "rtrim" : "btrim";
  if (call.text == "btrim") tokens_.Accept("both");
  tokens_.Accept("from");
  AddArgumentList(call);
  if (call.args.size() > 1 || !tokens_.Accept("from")) return;
  AddArgument(call);
  std::ranges::reverse(call.args);
}

void ExpressionParser::AcceptNullTreatment(Expr& call) {
  if (!call.ignore_nulls && !tokens_.Accept("respect nulls")) call.ignore_nulls = tokens_.Accept("ignore nulls");
}

void ExpressionParser::ParseWithinGroup(Expr& call) {
  if (call.distinct || !call.order_by.empty()) tokens_.Fail("no DISTINCT or ORDER BY in a call that has WITHIN GROUP");
  const TokenCursor::Nested nested(tokens_);
  tokens_.Expect("within group");
  tokens_.Expect("(");
  if (!AcceptOrderBy(tokens_, call.order_by)) tokens_.Fail("ORDER BY");
  tokens_.Expect(")");
  call.within_group = true;
}

void ExpressionParser::ParseCallSuffix(Expr& call) {
  if (tokens_.At("within group")) ParseWithinGroup(call);
  if (tokens_.Accept("filter (")) {
    tokens_.Expect("where");
    AddArgument(call);
    tokens_.Expect(")");
    call.filter = std::make_shared<const Expr>(std::move(call.args.back()));
    call.args.pop_back();
  }
  AcceptNullTreatment(call);
  if (tokens_.Accept("over")) call.over = ParseOver(tokens_);
}

}  // namespace tailrace
