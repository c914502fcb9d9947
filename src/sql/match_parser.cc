#include "sql/match_parser.h"

#include <set>

#include "sql/expression_parser.h"
#include "sql/length_parser.h"
#include "sql/order_parser.h"
#include "sql/pattern_parser.h"

namespace tailrace {
namespace {

// RUNNING and FINAL, which are names unless a call follows.
bool AcceptSemantics(TokenCursor& tokens, ast::Expr& out) {
  const bool is_call = tokens.At(Token::Kind::kWord, 1) && tokens.At("(", 2) &&
                       !tokens.AtAny({"and", "or", "in", "like", "ilike", "between", "when", "then", "else"}, 1);
  if (!tokens.AtAny({"running", "final"}) || !is_call) return false;
  out.kind = ast::Expr::Kind::kCall;
  out.text = tokens.Take().text;
  ExpressionParser(tokens).ParseCall(out.args.emplace_back());
  tokens.Grow();
  return true;
}

// The A.* of count(A.*), and a column of a variable that is a reserved word.
bool AcceptVariable(TokenCursor& tokens, ast::Expr& out) {
  const bool is_star = tokens.At(". * )", 1) && tokens.Previous().text == "(";
  if (!is_star && !(tokens.At(Token::Kind::kWord) && !tokens.AtName() && tokens.At(".", 1))) return false;
  out.kind = is_star ? ast::Expr::Kind::kStar : ast::Expr::Kind::kColumn;
  out.qualifier = tokens.ExpectLabel();
  tokens.Expect(".");
  if (!is_star) out.name = tokens.ExpectLabel();
  return !is_star || tokens.Accept("*");
}

void ParseMeasures(TokenCursor& tokens, ast::MatchTable& match) {
  do {
    ast::SelectItem& measure = match.measures.emplace_back();
    ParseExpression(tokens, measure.expr);
    if (!tokens.AtAny({"one row", "after match", "pattern (", "subset", "define"}))
      measure.alias = tokens.AcceptAlias();
  } while (tokens.Accept(","));
}

RowsPerMatch ParseRowsPerMatch(TokenCursor& tokens) {
  using enum RowsPerMatch;
  if (tokens.Accept("one")) {
    tokens.Expect("row per match");
    if (!tokens.Accept("show")) return kOne;
    tokens.Expect("timeout matches");
    return kOneWithTimeouts;
  }
  tokens.Expect("all rows per match");
  if (tokens.Accept("omit empty matches")) return kAllButEmpty;
  if (tokens.Accept("with unmatched rows")) return kAllWithUnmatched;
  if (tokens.AtAny({"show", "omit", "with"}) && !tokens.Accept("show empty matches")) {
    tokens.Fail("SHOW EMPTY MATCHES, OMIT EMPTY MATCHES or WITH UNMATCHED ROWS. Time-outs go with ONE ROW PER MATCH");
  }
  return kAll;
}

void ParseSkip(TokenCursor& tokens, ast::MatchTable& match) {
  tokens.Expect("match skip");
  if (tokens.Accept("past last row")) return;
  match.skip = AfterMatch::kToNextRow;
  if (tokens.Accept("to next row")) return;
  if (!tokens.Accept("to")) tokens.Fail("PAST LAST ROW, TO NEXT ROW, TO FIRST variable or TO LAST variable");
  const bool has_word = tokens.AtAny({"first", "last"}) && !tokens.At("pattern (", 1);
  match.skip = has_word && tokens.Take().text == "first" ? AfterMatch::kToFirst : AfterMatch::kToLast;
  match.skip_to = tokens.ExpectLabel();
}

void ParseSubsets(TokenCursor& tokens, ast::MatchTable& match) {
  do {
    ast::MatchTable::Subset& subset = match.subsets.emplace_back();
    subset.name = tokens.ExpectLabel();
    tokens.Expect("=");
    tokens.Expect("(");
    do {
      subset.variables.push_back(tokens.ExpectLabel());
    } while (tokens.Accept(","));
    tokens.ExpectListEnd();
  } while (tokens.Accept(","));
}

void ParseDefinitions(TokenCursor& tokens, ast::MatchTable& match) {
  do {
    ast::MatchTable::Definition& definition = match.definitions.emplace_back();
    definition.variable = tokens.ExpectLabel();
    tokens.Expect("as");
    ParseExpression(tokens, definition.condition);
  } while (tokens.Accept(","));
}

// The standard gives the clauses an order, but none is needed to tell them apart. It gives the clause's name.
std::string_view ParseMatchClause(TokenCursor& tokens, ast::MatchTable& match) {
  if (tokens.Accept("partition by")) {
    ParseExpressionList(tokens, match.partition_by);
    return "PARTITION BY";
  }
  if (AcceptOrderBy(tokens, match.order_by)) return "ORDER BY";
  if (tokens.Accept("measures")) {
    ParseMeasures(tokens, match);
    return "MEASURES";
  }
  if (tokens.AtAny({"one", "all"})) {
    match.rows = ParseRowsPerMatch(tokens);
    return "PER MATCH";
  }
  if (tokens.Accept("after")) {
    ParseSkip(tokens, match);
    return "AFTER MATCH";
  }
  if (tokens.Accept("pattern")) {
    match.pattern_offset = tokens.Offset();
    match.pattern = ParseRowPattern(tokens, match.variables);
    return "PATTERN";
  }
  if (tokens.Accept("within")) {
    const auto clauses = {"subset", "define", "partition", "order", "measures", "one", "all", "after", "pattern"};
    if (!AcceptLengthWithUnits(tokens, clauses, match.within.emplace())) ParseExpression(tokens, *match.within);
    return "WITHIN";
  }
  if (tokens.Accept("subset")) {
    ParseSubsets(tokens, match);
    return "SUBSET";
  }
  if (!tokens.Accept("define")) {
    tokens.FailWithKeywords(
        "PARTITION BY, ORDER BY, MEASURES, ONE ROW PER MATCH, ALL ROWS PER MATCH, AFTER MATCH SKIP, PATTERN, WITHIN, "
        "SUBSET, DEFINE or \")\"",
        "PARTITION ORDER MEASURES ONE ALL AFTER PATTERN WITHIN SUBSET DEFINE");
  }
  ParseDefinitions(tokens, match);
  return "DEFINE";
}

}  // namespace

bool AcceptMatch(TokenCursor& tokens, ast::TableRef& table) {
  const size_t offset = tokens.Offset();
  if (!tokens.Accept("match_recognize")) return false;
  const TokenCursor::Nested nested(tokens);
  const auto match = std::make_shared<ast::MatchTable>();
  match->input = std::make_shared<const ast::TableRef>(std::exchange(table, {}));
  table.offset = offset;
  table.source = match;

  tokens.Expect("(");
  auto outer_operands = std::exchange(tokens.accept_operand, [&tokens](ast::Expr& out) {
    return AcceptSemantics(tokens, out) || AcceptVariable(tokens, out);
  });
  std::set<std::string_view> seen;
  while (!tokens.At(")")) {
    const size_t start = tokens.Offset();
    const std::string_view clause = ParseMatchClause(tokens, *match);
    if (!seen.insert(clause).second) throw Error(sqlstate::kSyntax, "MATCH_RECOGNIZE has {} twice", clause).At(start);
  }
  if (!seen.contains("PATTERN")) tokens.Fail("PATTERN (...)");
  tokens.Take();
  tokens.accept_operand = std::move(outer_operands);
  tokens.Grow();
  return true;
}

}  // namespace tailrace
