#include "sql/query_parser.h"

#include "sql/expression_parser.h"
#include "sql/table_parser.h"

// As in ExpressionParser, nodes are filled in where they will stay, and functions with large locals are kept out of the
// frames that recurse.
namespace tailrace {
namespace {

using ast::Expr;

// Makes `query` a SELECT * and returns its FROM clause, yet to be filled in.
[[gnu::noinline]] ast::TableRef& SelectAllFrom(ast::Query& query) {
  auto& select = query.body.emplace<ast::Select>();
  select.items.push_back({.expr = {.kind = Expr::Kind::kStar, .offset = query.offset}});
  select.from = ast::TableRef{.offset = query.offset};
  return *select.from;
}

ast::SelectItem ParseSelectItem(TokenCursor& tokens) {
  ast::SelectItem item;
  if (tokens.At("*") || (tokens.AtName() && tokens.At(". *", 1))) {
    item.expr = {.kind = Expr::Kind::kStar, .offset = tokens.Offset()};
    if (tokens.AtName()) {
      item.expr.qualifier = tokens.ExpectName();
      tokens.Expect(".");
    }
    tokens.Expect("*");
  } else {
    item.expr = ParseExpression(tokens);
    item.alias = tokens.AcceptAlias();
  }
  return item;
}

[[gnu::noinline]] ast::Select& ParseSelectList(TokenCursor& tokens, ast::Query& query) {
  auto& select = query.body.emplace<ast::Select>();
  tokens.Refuse({"distinct on"});
  select.distinct = !tokens.Accept("all") && tokens.Accept("distinct");
  do {
    select.items.push_back(ParseSelectItem(tokens));
  } while (tokens.Accept(","));
  if (tokens.At("into")) tokens.Unsupported("SELECT INTO");
  if (tokens.At("from")) select.from = ast::TableRef();
  return select;
}

[[gnu::noinline]] void ParseClausesAfterFrom(TokenCursor& tokens, ast::Select& select) {
  if (tokens.Accept("where")) select.where = ParseExpression(tokens);
  if (tokens.Accept("group")) {
    tokens.Expect("by");
    if (tokens.At("all")) tokens.Unsupported("GROUP BY ALL");
    do {
      tokens.Refuse({"rollup (", "cube (", "grouping sets"});
      if (tokens.At("( )")) tokens.Unsupported("GROUP BY ()");
      select.group_by.push_back(ParseExpression(tokens));
    } while (tokens.Accept(","));
  }
  if (tokens.Accept("having")) select.having = ParseExpression(tokens);
  tokens.Refuse({"window", "qualify"});
}

[[gnu::noinline]] void ParseValues(TokenCursor& tokens, ast::Query& query) {
  auto& values = query.body.emplace<ast::Values>();
  do {
    const size_t offset = tokens.Offset();
    tokens.Expect("(");
    std::vector<Expr>& row = values.rows.emplace_back();
    row.reserve(values.rows.front().size());
    do {
      row.push_back(tokens.At("default") ? Expr{.kind = Expr::Kind::kDefault, .offset = tokens.Take().offset}
                                         : ParseExpression(tokens));
    } while (tokens.Accept(","));
    tokens.Expect(")");
    if (row.size() != values.rows.front().size()) {
      throw Error(sqlstate::kSyntax, "VALUES lists must all be the same length").At(offset);
    }
  } while (tokens.Accept(","));
}

ast::OrderItem ParseOrderItem(TokenCursor& tokens) {
  ast::OrderItem item{ParseExpression(tokens)};
  item.descending = !tokens.Accept("asc") && tokens.Accept("desc");
  if (tokens.Accept("nulls")) {
    if (!tokens.AtAny({"first", "last"})) tokens.Fail("FIRST or LAST");
    item.nulls_first = tokens.Take().text == "first";
  }
  return item;
}

bool AcceptRows(TokenCursor& tokens) { return tokens.Accept("rows") || tokens.Accept("row"); }

// LIMIT {n | ALL} or FETCH {FIRST | NEXT} [n] ROWS ONLY
bool AcceptLimit(TokenCursor& tokens, ast::Query& query) {
  if (tokens.Accept("limit")) {
    if (!tokens.Accept("all")) query.limit = ParseExpression(tokens);
    return true;
  }
  if (!tokens.Accept("fetch")) return false;
  if (!tokens.Accept("next")) tokens.Expect("first");
  query.limit = Expr{.kind = Expr::Kind::kNumber, .offset = tokens.Offset(), .text = "1"};
  if (!AcceptRows(tokens)) {
    query.limit = ParseExpression(tokens);
    if (!AcceptRows(tokens)) tokens.Fail("ROWS");
  }
  tokens.Refuse({"with ties"});
  tokens.Expect("only");
  return true;
}

[[gnu::noinline]] void ParseOrderAndLimit(TokenCursor& tokens, ast::Query& query) {
  tokens.Refuse({"union", "intersect", "except"});
  if (tokens.Accept("order")) {
    tokens.Expect("by");
    do {
      query.order_by.push_back(ParseOrderItem(tokens));
    } while (tokens.Accept(","));
  }
  const bool limited = AcceptLimit(tokens, query);
  if (tokens.Accept("offset")) {
    query.skip = ParseExpression(tokens);
    AcceptRows(tokens);
  }
  if (!limited) AcceptLimit(tokens, query);
}

[[gnu::noinline]] void AcceptEmit(TokenCursor& tokens, ast::Emit* emit) {
  if (!tokens.At("emit")) return;
  if (emit == nullptr) {
    throw Error(sqlstate::kSyntax, "EMIT is not allowed here")
        .WithHint("EMIT ends a whole SELECT, SUBSCRIBE, materialized view or sink.")
        .At(tokens.Offset());
  }
  tokens.Refuse({"emit after", "emit every"});
  tokens.Take();
  if (!tokens.Accept("on window close")) tokens.Expect("final");  // The first is RisingWave's spelling.
  emit->kind = ast::Emit::Kind::kFinal;
}

ast::QueryPtr ParseParenthesized(TokenCursor& tokens, ast::Emit* emit) {
  const TokenCursor::Nested nested(tokens);
  tokens.Expect("(");
  ast::QueryPtr query = ParseQuery(tokens, emit);
  tokens.Expect(")");
  return query;
}

// name [(columns)] AS [[NOT] MATERIALIZED]
[[gnu::noinline]] void ParseCommonTableHead(TokenCursor& tokens, ast::Query& query) {
  query.with.push_back({tokens.ExpectName(), tokens.AcceptNameList()});
  tokens.Expect("as");
  if (!tokens.Accept("materialized")) tokens.Accept("not materialized");
}

[[gnu::noinline]] void FailToStartQuery(const TokenCursor& tokens) {
  tokens.Refuse({"istream", "dstream", "rstream"});
  tokens.FailWithKeywords("a query", "SELECT VALUES");
}

}  // namespace

[[gnu::noinline]] bool AtQuery(const TokenCursor& tokens, size_t ahead) {
  return tokens.AtAny({"select", "with", "table", "(", "values (", "istream (", "dstream (", "rstream ("}, ahead);
}

ast::QueryPtr ParseQuery(TokenCursor& tokens, ast::Emit* emit) {
  const auto query = std::make_shared<ast::Query>();
  query->offset = tokens.Offset();
  if (tokens.At("with recursive")) tokens.Unsupported("WITH RECURSIVE");
  if (tokens.Accept("with")) {
    do {
      ParseCommonTableHead(tokens, *query);
      query->with.back().query = ParseParenthesized(tokens, nullptr);
    } while (tokens.Accept(","));
  }

  ast::QueryPtr inner;
  if (tokens.Accept("select")) {
    ast::Select& select = ParseSelectList(tokens, *query);
    if (tokens.Accept("from")) ParseFrom(tokens, *select.from);
    ParseClausesAfterFrom(tokens, select);
  } else if (tokens.Accept("values")) {
    ParseValues(tokens, *query);
  } else if (tokens.Accept("table")) {
    ParseTable(tokens, SelectAllFrom(*query));
  } else if (tokens.At("(")) {
    inner = ParseParenthesized(tokens, emit);
    SelectAllFrom(*query).source = inner;
  } else {
    FailToStartQuery(tokens);
  }
  ParseOrderAndLimit(tokens, *query);
  AcceptEmit(tokens, emit);
  const bool has_clauses = !query->with.empty() || !query->order_by.empty() || query->limit || query->skip;
  return inner && !has_clauses ? inner : query;
}

ast::QueryPtr ParseQueryOrTable(TokenCursor& tokens, ast::Emit* emit) {
  if (AtQuery(tokens)) return ParseQuery(tokens, emit);
  const auto query = std::make_shared<ast::Query>();
  query->offset = tokens.Offset();
  ParseTable(tokens, SelectAllFrom(*query));
  AcceptEmit(tokens, emit);
  return query;
}

}  // namespace tailrace
