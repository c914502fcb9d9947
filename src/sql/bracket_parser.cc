#include "sql/bracket_parser.h"

#include "sql/expression_parser.h"

namespace tailrace {
namespace {

constexpr std::string_view kBracketForms =
    "Write [RANGE 5 MINUTES [SLIDE 1 MINUTE]], [NOW], [RANGE UNBOUNDED], [ROWS 100 [SLIDE 10]] or "
    "[PARTITION BY key ROWS 100].";

[[noreturn]] void FailBracket(size_t offset, std::string_view problem) {
  throw Error(sqlstate::kSyntax, "{}", problem).WithHint(std::string(kBracketForms)).At(offset);
}

// A number or a string, and then a unit.
bool AtQuantity(const TokenCursor& tokens) {
  const size_t sign = tokens.At("-") ? 1 : 0;
  return (tokens.At(Token::Kind::kNumber, sign) || tokens.At(Token::Kind::kString, sign)) &&
         tokens.At(Token::Kind::kWord, sign + 1) && !tokens.At("slide", sign + 1);
}

// `1 hour 30 min` becomes the text of an interval.
void ParseLength(TokenCursor& tokens, bool in_rows, ast::Expr& out) {
  if (tokens.AtAny({"]", "slide"})) FailBracket(tokens.Offset(), "a length is missing in this window");
  if (!AtQuantity(tokens)) return ParseExpression(tokens, out);
  if (in_rows) FailBracket(tokens.Offset(), "the lengths of a ROWS window are numbers of rows, without a unit");
  out = {.kind = ast::Expr::Kind::kString, .offset = tokens.Offset()};
  while (AtQuantity(tokens)) {
    if (!out.text.empty()) out.text += ' ';
    if (tokens.Accept("-")) out.text += '-';
    out.text += tokens.Take().text;
    out.text += ' ' + tokens.Take().text;
  }
}

void ParseExtent(TokenCursor& tokens, ast::Bracket& bracket) {
  if (tokens.Accept("now")) {
    bracket.is_now = true;
    return;
  }
  const bool is_slide_alone = tokens.At("slide");
  bracket.in_rows = tokens.AcceptAny({"rows", "row"});
  if (!bracket.in_rows && !tokens.Accept("range") && !tokens.AtAny({"slide", "unbounded"})) {
    FailBracket(tokens.Offset(), "a window in brackets starts with RANGE, ROWS, NOW, SLIDE or PARTITION BY");
  }
  if (!is_slide_alone && !tokens.Accept("unbounded")) ParseLength(tokens, bracket.in_rows, bracket.size.emplace());
  if (tokens.Accept("slide")) ParseLength(tokens, bracket.in_rows, bracket.slide.emplace());
  if (is_slide_alone) bracket.size = bracket.slide;
}

}  // namespace

void AcceptBracket(TokenCursor& tokens, ast::TableRef& table) {
  while (tokens.At("[")) {
    if (table.bracket) FailBracket(tokens.Offset(), "a stream can have only one window");
    const auto bracket = std::make_shared<ast::Bracket>();
    bracket->offset = tokens.Take().offset;
    if (tokens.Accept("partition by")) ParseExpressionList(tokens, bracket->partition_by);
    ParseExtent(tokens, *bracket);
    tokens.Expect("]");
    table.bracket = bracket;
  }
}

std::optional<StreamOperator> AcceptStreamOperator(TokenCursor& tokens) {
  if (!tokens.At("(", 1)) return std::nullopt;
  if (tokens.Accept("istream")) return StreamOperator::kIstream;
  if (tokens.Accept("dstream")) return StreamOperator::kDstream;
  if (tokens.Accept("rstream")) return StreamOperator::kRstream;
  return std::nullopt;
}

}  // namespace tailrace
