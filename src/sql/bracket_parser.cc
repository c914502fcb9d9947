#include "sql/bracket_parser.h"

#include "sql/expression_parser.h"
#include "sql/length_parser.h"

namespace tailrace {
namespace {

constexpr std::string_view kBracketForms =
    "Write [RANGE 5 MINUTES [SLIDE 1 MINUTE]], [NOW], [RANGE UNBOUNDED], [ROWS 100 [SLIDE 10]] or "
    "[PARTITION BY key ROWS 100].";

[[noreturn]] void FailBracket(size_t offset, std::string_view problem) {
  throw Error(sqlstate::kSyntax, "{}", problem).WithHint(std::string(kBracketForms)).At(offset);
}

void ParseLength(TokenCursor& tokens, bool in_rows, ast::Expr& out) {
  if (tokens.AtAny({"]", "slide"})) FailBracket(tokens.Offset(), "a length is missing in this window");
  if (!AcceptLengthWithUnits(tokens, {"slide"}, out)) return ParseExpression(tokens, out);
  if (in_rows) FailBracket(out.offset, "the lengths of a ROWS window are numbers of rows, without a unit");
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
