// The half of ExpressionParser that reads literals, columns, calls and the other things that operators apply to.

#include "sql/expression_parser.h"
#include "sql/type_parser.h"

namespace tailrace {

using ast::Expr;
using Kind = ast::Expr::Kind;

void ExpressionParser::ParseOperand(Expr& out) {
  if (tokens_.At("(")) {
    const TokenCursor::Nested nested(tokens_);
    tokens_.Take();
    RefuseSubquery();
    Parse(out);
    if (tokens_.At(",")) tokens_.Unsupported("a row constructor");
    tokens_.Expect(")");
  } else if (tokens_.Accept("case")) {
    ParseCase(out);
  } else if (tokens_.Accept("cast")) {
    out.kind = Kind::kCast;
    tokens_.Expect("(");
    AddArgument(out);
    tokens_.Expect("as");
    ParseCastType(out);
    tokens_.Expect(")");
  } else if (AcceptLiteral(out) || AcceptClock(out)) {
    return;
  } else if (tokens_.AtName() && tokens_.At("(", 1)) {
    ParseCall(out);
  } else {
    ParseColumn(out);
  }
}

[[gnu::noinline]] void ExpressionParser::RefuseSubquery() const {
  if (tokens_.AtAny({"select", "with", "table", "values ("})) {
    tokens_.Unsupported("a subquery in an expression", "A subquery may stand in FROM.");
  }
}

[[gnu::noinline]] bool ExpressionParser::AcceptLiteral(Expr& out) {
  if (tokens_.At(Token::Kind::kNumber)) {
    out.kind = Kind::kNumber;
  } else if (tokens_.At(Token::Kind::kString)) {
    out.kind = Kind::kString;
  } else if (tokens_.At("true") || tokens_.At("false")) {
    out.kind = Kind::kBoolean;
  } else if (AtTypedLiteral(tokens_)) {
    out.kind = Kind::kCast;
    out.type = ParseType(tokens_);
    const size_t offset = tokens_.Offset();
    const bool interval = out.type.type.id == TypeId::kInterval;
    AddLiteral(out, Kind::kString, offset, interval ? ParseIntervalLiteral(tokens_) : tokens_.ExpectString("a value"));
    return true;
  } else {
    return tokens_.Accept("null");
  }
  out.text = tokens_.Take().text;
  return true;
}

[[gnu::noinline]] bool ExpressionParser::AcceptClock(Expr& out) {
  if (!tokens_.AtAny({"current_timestamp", "current_date", "localtimestamp", "localtime"})) return false;
  const std::string& word = tokens_.Take().text;
  tokens_.Accept("( )");
  out.kind = Kind::kCall;
  out.text = "now";
  if (word == "current_timestamp") return true;
  Wrap(out, Kind::kCast, out.offset);
  out.type.type = word == "current_date" ? TypeId::kDate : word == "localtime" ? TypeId::kTime : TypeId::kTimestamp;
  return true;
}

[[gnu::noinline]] void ExpressionParser::ParseColumn(Expr& out) {
  if (tokens_.At("array [")) tokens_.Unsupported("an array");
  if (tokens_.At("all (")) tokens_.Unsupported("ALL (...)");
  if (!tokens_.AtName()) tokens_.Fail("an expression");
  out.kind = Kind::kColumn;
  out.name = tokens_.ExpectName();
  if (!tokens_.Accept(".")) return;
  out.qualifier = std::move(out.name);
  out.name = tokens_.ExpectLabel();
  if (tokens_.At(".") || tokens_.At("(")) tokens_.Unsupported("a schema before a column or a function");
}

void ExpressionParser::ParseCase(Expr& out) {
  out.kind = tokens_.At("when") ? Kind::kCase : Kind::kSimpleCase;
  if (out.kind == Kind::kSimpleCase) AddArgument(out);
  tokens_.Expect("when");
  do {
    AddArgument(out);
    tokens_.Expect("then");
    AddArgument(out);
  } while (tokens_.Accept("when"));
  if (tokens_.Accept("else")) {
    AddArgument(out);
  } else {
    AddLiteral(out, Kind::kNull, tokens_.Offset());
  }
  tokens_.Expect("end");
  Grow();
}

[[gnu::noinline]] void ExpressionParser::ParseCastType(Expr& cast) {
  cast.type = ParseType(tokens_);
  Grow();
}

[[gnu::noinline]] void ExpressionParser::RefuseFunction() const {
  tokens_.Refuse({"exists", "istream", "dstream", "rstream", "try_cast", "grouping"});
  if (tokens_.AtAny({"any", "some"})) tokens_.Unsupported("ANY (...)", "Use IN with a list of values.");
  if (tokens_.At("array")) tokens_.Unsupported("an array");
  if (tokens_.At("row")) tokens_.Unsupported("a row constructor");
  if (tokens_.AtAny({"tumble", "hop", "cumulate", "session", "tumble_start", "tumble_end", "hop_start", "hop_end"})) {
    throw Error(sqlstate::kSyntax, "{} cannot stand in an expression", ToUpper(tokens_.Peek().text))
        .WithHint("Windows go in FROM: FROM TUMBLE(stream, time, INTERVAL '1' MINUTE) GROUP BY window_start.")
        .At(tokens_.Offset());
  }
}

void ExpressionParser::ParseCall(Expr& call) {
  RefuseFunction();
  call.kind = Kind::kCall;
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
  ParseCallSuffix(call);
  Grow();
}

void ExpressionParser::ParsePlainArguments(Expr& call) {
  if (tokens_.At("* )")) return AddLiteral(call, Kind::kStar, tokens_.Take().offset);
  call.distinct = !tokens_.Accept("all") && tokens_.Accept("distinct");
  RefuseSubquery();
  AddArgumentList(call);
  if (tokens_.At("order by")) tokens_.Unsupported("ORDER BY in an aggregate");
  if (tokens_.At("=>")) tokens_.Unsupported("a named argument");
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

void ExpressionParser::ParseCallSuffix(Expr& call) {
  if (tokens_.Accept("filter (")) {
    tokens_.Expect("where");
    AddArgument(call);
    tokens_.Expect(")");
    call.filter = std::make_shared<const Expr>(std::move(call.args.back()));
    call.args.pop_back();
  }
  tokens_.Refuse({"within group", "over", "ignore nulls", "respect nulls"});
}

}  // namespace tailrace
