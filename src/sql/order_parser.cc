#include "sql/order_parser.h"

#include "sql/expression_parser.h"

// ORDER BY, and the windows of OVER that are built on it.
namespace tailrace {
namespace {

using ast::Frame;
using Edge = Frame::Edge;

void ParseBound(TokenCursor& tokens, Frame::Bound& bound) {
  if (tokens.Accept("unbounded preceding")) {
    bound.edge = Edge::kUnboundedPreceding;
  } else if (tokens.Accept("unbounded following")) {
    bound.edge = Edge::kUnboundedFollowing;
  } else if (tokens.Accept("current row")) {
    bound.edge = Edge::kCurrentRow;
  } else {
    ParseExpression(tokens, bound.distance.emplace());
    if (!tokens.AtAny({"preceding", "following"})) tokens.Fail("PRECEDING or FOLLOWING");
    bound.edge = tokens.Take().text == "preceding" ? Edge::kPreceding : Edge::kFollowing;
  }
}

[[gnu::noinline]] void CheckBounds(Edge start, Edge end, size_t offset) {
  const auto refuse = [&](bool wrong, std::string_view message) {
    if (wrong) throw Error(sqlstate::kWindowing, "{}", message).At(offset);
  };
  refuse(start == Edge::kUnboundedFollowing, "frame start cannot be UNBOUNDED FOLLOWING");
  refuse(end == Edge::kUnboundedPreceding, "frame end cannot be UNBOUNDED PRECEDING");
  refuse(start == Edge::kCurrentRow && end < start, "frame starting from current row cannot have preceding rows");
  refuse(end == Edge::kCurrentRow && end < start, "frame starting from following row cannot end with current row");
  refuse(end < start, "frame starting from following row cannot have preceding rows");
}

Frame::Exclude ParseExclusion(TokenCursor& tokens) {
  if (tokens.Accept("current row")) return Frame::Exclude::kCurrentRow;
  if (tokens.Accept("group")) return Frame::Exclude::kGroup;
  if (tokens.Accept("ties")) return Frame::Exclude::kTies;
  if (!tokens.Accept("no others")) tokens.Fail("CURRENT ROW, GROUP, TIES or NO OTHERS");
  return Frame::Exclude::kNoOthers;
}

bool AtFrame(const TokenCursor& tokens) { return tokens.AtAny({"rows", "range", "groups"}); }

void ParseFrame(TokenCursor& tokens, Frame& frame) {
  const Token& unit = tokens.Take();
  frame.unit = unit.text == "rows"    ? Frame::Unit::kRows
               : unit.text == "range" ? Frame::Unit::kRange
                                      : Frame::Unit::kGroups;
  const bool between = tokens.Accept("between");
  ParseBound(tokens, frame.start);
  if (between) {
    tokens.Expect("and");
    ParseBound(tokens, frame.end);
  }
  CheckBounds(frame.start.edge, frame.end.edge, unit.offset);
  if (tokens.Accept("exclude")) frame.exclude = ParseExclusion(tokens);
}

}  // namespace

bool AcceptOrderBy(TokenCursor& tokens, std::vector<ast::OrderItem>& items) {
  if (!tokens.Accept("order")) return false;
  tokens.Expect("by");
  do {
    ast::OrderItem& item = items.emplace_back();
    ParseExpression(tokens, item.expr);
    if (tokens.At("using")) tokens.Unsupported("ORDER BY ... USING", "Use ASC or DESC.");
    item.descending = !tokens.Accept("asc") && tokens.Accept("desc");
    if (!tokens.Accept("nulls")) continue;
    if (!tokens.AtAny({"first", "last"})) tokens.Fail("FIRST or LAST");
    item.nulls_first = tokens.Take().text == "first";
  } while (tokens.Accept(","));
  return true;
}

void ParseWindowDefinition(TokenCursor& tokens, ast::WindowDefinition& window) {
  const TokenCursor::Nested nested(tokens);
  window.offset = tokens.Offset();
  tokens.Expect("(");
  if (tokens.AtName() && !tokens.At("partition") && !AtFrame(tokens)) window.base = tokens.ExpectName();
  if (tokens.Accept("partition")) {
    tokens.Expect("by");
    ParseExpressionList(tokens, window.partition_by);
  }
  AcceptOrderBy(tokens, window.order_by);
  if (AtFrame(tokens)) ParseFrame(tokens, window.frame.emplace());
  if (!tokens.Accept(")")) tokens.FailWithKeywords("\")\"", "PARTITION ORDER ROWS RANGE GROUPS EXCLUDE");
}

std::shared_ptr<const ast::WindowDefinition> ParseOver(TokenCursor& tokens) {
  const auto window = std::make_shared<ast::WindowDefinition>();
  window->offset = tokens.Offset();
  if (tokens.AtName()) {
    window->base = tokens.ExpectName();
  } else {
    ParseWindowDefinition(tokens, *window);
  }
  return window;
}

}  // namespace tailrace
