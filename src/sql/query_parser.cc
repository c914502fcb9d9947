#include "sql/query_parser.h"

#include <algorithm>

#include "sql/bracket_parser.h"
#include "sql/expression_parser.h"
#include "sql/order_parser.h"
#include "sql/select_parser.h"
#include "sql/table_parser.h"

// As in ExpressionParser, nodes are filled in where they will stay, and functions with large locals are kept out of the
// frames that recurse.
namespace tailrace {
namespace {

using OpenQuery = std::shared_ptr<ast::Query>;  // One that can still take clauses.
using SetKind = ast::SetOperation::Kind;

OpenQuery ParseWholeQuery(TokenCursor& tokens, ast::Emit* emit);

[[gnu::noinline]] OpenQuery NewQuery(size_t offset) {
  OpenQuery query = std::make_shared<ast::Query>();
  query->offset = offset;
  return query;
}

// Makes room for a clause that the query has already.
[[gnu::noinline]] void Enclose(OpenQuery& query) {
  const ast::QueryPtr inner = std::exchange(query, NewQuery(query->offset));
  SelectAllFrom(*query).source = inner;
}

[[noreturn]] void FailAt(size_t offset, std::string_view message, std::string_view hint = {}) {
  throw Error(sqlstate::kSyntax, "{}", message).WithHint(std::string(hint)).At(offset);
}

[[noreturn]] void FailEmit(const TokenCursor& tokens) {
  FailAt(tokens.Offset(), "EMIT is not allowed here",
         "EMIT ends a whole SELECT, SUBSCRIBE, materialized view or sink.");
}

bool HasEmit(const ast::Emit* emit) { return emit != nullptr && emit->kind != ast::Emit::Kind::kDefault; }

void AcceptEmit(TokenCursor& tokens, ast::Emit* emit) {
  if (!tokens.At("emit")) return;
  if (emit == nullptr || HasEmit(emit)) FailEmit(tokens);
  tokens.Take();
  if (tokens.AcceptAny({"final", "on window close"})) {  // The second is RisingWave's spelling.
    emit->kind = ast::Emit::Kind::kFinal;
    return;
  }
  if (!tokens.AtAny({"after", "every"})) tokens.Fail("FINAL, AFTER or EVERY");
  emit->kind = tokens.Take().text == "after" ? ast::Emit::Kind::kAfter : ast::Emit::Kind::kEvery;
  ParseExpression(tokens, emit->interval.emplace());
}

// LIMIT {n | ALL} or FETCH {FIRST | NEXT} [n] ROWS {ONLY | WITH TIES}
bool AcceptLimit(TokenCursor& tokens, ast::Query& query) {
  if (tokens.Accept("limit")) {
    if (!tokens.Accept("all")) ParseExpression(tokens, query.limit.emplace());
    return true;
  }
  if (!tokens.Accept("fetch")) return false;
  if (!tokens.Accept("next")) tokens.Expect("first");
  ast::Expr& count = query.limit.emplace();
  if (tokens.AtAny({"rows", "row"}) && tokens.AtAny({"only", "with"}, 1)) {
    count.kind = ast::Expr::Kind::kNumber;
    count.offset = tokens.Offset();
    count.text.push_back('1');
  } else {
    ParseExpression(tokens, count);
  }
  if (!tokens.AcceptAny({"rows", "row"})) tokens.Fail("ROWS");
  if (tokens.At("with ties") && query.order_by.empty()) {
    FailAt(tokens.Offset(), "WITH TIES cannot be specified without ORDER BY clause");
  }
  query.with_ties = tokens.Accept("with ties");
  if (!query.with_ties) tokens.Expect("only");
  return true;
}

// A query in parentheses takes these clauses as its own if it can, so that they see its order and its tables.
void AcceptOrderAndLimit(TokenCursor& tokens, OpenQuery& query) {
  if (!tokens.AtAny({"order", "limit", "fetch", "offset"})) return;
  if (query->limit || query->skip || (tokens.At("order") && !query->order_by.empty())) Enclose(query);
  AcceptOrderBy(tokens, query->order_by);
  const bool limited = AcceptLimit(tokens, *query);
  if (tokens.Accept("offset")) {
    ParseExpression(tokens, query->skip.emplace());
    tokens.AcceptAny({"rows", "row"});
  }
  if (!limited) AcceptLimit(tokens, *query);
}

OpenQuery ParseParenthesized(TokenCursor& tokens, ast::Emit* emit) {
  const TokenCursor::Nested nested(tokens);
  const TokenCursor::Subtree subtree(tokens);
  tokens.Expect("(");
  OpenQuery query = ParseWholeQuery(tokens, emit);
  tokens.Expect(")");
  tokens.Grow();
  return query;
}

[[noreturn]] void FailToStartQuery(const TokenCursor& tokens) {
  if (tokens.AtAny({"insert", "update", "delete"})) {
    tokens.Unsupported(ToUpper(tokens.Peek().text) + " as part of a query",
                       "WITH may stand inside the statement's query.");
  }
  tokens.FailWithKeywords("a query", "SELECT VALUES");
}

[[gnu::noinline]] OpenQuery Derive(StreamOperator kind, ast::QueryPtr relation, size_t offset) {
  OpenQuery query = NewQuery(offset);
  query->body = ast::DerivedStream{kind, std::move(relation), offset};
  return query;
}

bool NamesInstant(const ast::Expr& expr) {
  if (expr.kind == ast::Expr::Kind::kColumn) return !expr.qualifier && expr.name.Matches("instant");
  return std::ranges::any_of(expr.args, NamesInstant);
}

// After SELECT ISTREAM(...), ORDER BY with a limit picks the rows of the relation, unless it goes by their instant.
[[gnu::noinline]] void RankInsideStream(ast::Query& query) {
  auto* stream = std::get_if<ast::DerivedStream>(&query.body);
  if (stream == nullptr || query.order_by.empty() || (!query.limit && !query.skip)) return;
  if (std::ranges::any_of(query.order_by, NamesInstant, &ast::OrderItem::expr)) return;
  const OpenQuery ranked = std::make_shared<ast::Query>(*stream->query);
  std::swap(ranked->order_by, query.order_by);
  std::swap(ranked->limit, query.limit);
  std::swap(ranked->skip, query.skip);
  std::swap(ranked->with_ties, query.with_ties);
  stream->query = ranked;
}

OpenQuery ParseOperand(TokenCursor& tokens, ast::Emit* emit) {
  if (tokens.At("(")) return ParseParenthesized(tokens, emit);
  const size_t offset = tokens.Offset();
  if (const auto kind = AcceptStreamOperator(tokens)) return Derive(*kind, ParseSubquery(tokens), offset);
  OpenQuery query = NewQuery(offset);
  if (tokens.Accept("select")) {
    if (const auto kind = ParseSelect(tokens, std::get<ast::Select>(query->body))) return Derive(*kind, query, offset);
  } else if (tokens.Accept("values")) {
    ParseValues(tokens, query->body.emplace<ast::Values>());
  } else if (tokens.Accept("table")) {
    ParseTable(tokens, SelectAllFrom(*query));
  } else {
    FailToStartQuery(tokens);
  }
  return query;
}

// Reads the operator, and makes `left` the first operand of a new query, which takes its place. A UNION that agrees
// with the operation before it only adds to that.
[[gnu::noinline]] ast::SetOperation* ParseSetOperator(TokenCursor& tokens, OpenQuery& left, ast::SetOperation* before) {
  const std::string& word = tokens.Take().text;
  const SetKind kind = word == "union" ? SetKind::kUnion : word == "except" ? SetKind::kExcept : SetKind::kIntersect;
  const bool all = !tokens.Accept("distinct") && tokens.Accept("all");
  if (kind == SetKind::kUnion && before != nullptr && before->kind == kind && before->all == all) return before;
  tokens.Grow();
  const ast::QueryPtr first = std::exchange(left, NewQuery(left->offset));
  return &left->body.emplace<ast::SetOperation>(ast::SetOperation{kind, all, {first}});
}

// INTERSECT binds tighter than UNION and EXCEPT, so each of their operands is a chain with `only_intersect`.
OpenQuery ParseSetOperations(TokenCursor& tokens, ast::Emit* emit, bool only_intersect = false) {
  const TokenCursor::Subtree subtree(tokens);
  OpenQuery left = ParseOperand(tokens, emit);
  ast::SetOperation* operation = nullptr;
  while (tokens.At("intersect") || (!only_intersect && tokens.AtAny({"union", "except"}))) {
    if (HasEmit(emit)) FailEmit(tokens);
    operation = ParseSetOperator(tokens, left, operation);
    const TokenCursor::Subtree right(tokens);
    operation->operands.push_back(operation->kind == SetKind::kIntersect
                                      ? ParseOperand(tokens, nullptr)
                                      : ParseSetOperations(tokens, nullptr, /*only_intersect=*/true));
    tokens.Grow();
  }
  return left;
}

// name [(columns)] AS [[NOT] MATERIALIZED]
[[gnu::noinline]] void ParseCommonTableHead(TokenCursor& tokens, std::vector<ast::CommonTable>& with) {
  with.push_back({tokens.ExpectName(), tokens.AcceptNameList()});
  tokens.Expect("as");
  tokens.AcceptAny({"materialized", "not materialized"});
}

// Nothing ever waits for a row, so NOWAIT says nothing.
[[gnu::noinline]] bool AcceptLocking(TokenCursor& tokens) {
  if (!tokens.AcceptAny({"for update", "for share", "for no key update", "for key share"})) return false;
  if (tokens.Accept("of")) {
    do {
      tokens.ExpectName();
    } while (tokens.Accept(","));
  }
  tokens.Refuse({"skip locked"});
  tokens.Accept("nowait");
  return true;
}

OpenQuery ParseWholeQuery(TokenCursor& tokens, ast::Emit* emit) {
  const size_t offset = tokens.Offset();
  const bool recursive = !tokens.AtAny({"as", "("}, 2) && tokens.Accept("with recursive");
  std::vector<ast::CommonTable> with;
  if (recursive || tokens.Accept("with")) {
    do {
      ParseCommonTableHead(tokens, with);
      with.back().query = ParseSubquery(tokens);
      tokens.Refuse({"search", "cycle"});
    } while (tokens.Accept(","));
  }
  const bool is_select = tokens.At("select");
  OpenQuery query = ParseSetOperations(tokens, emit);
  AcceptOrderAndLimit(tokens, query);
  if (is_select) RankInsideStream(*query);
  if (AcceptLocking(tokens)) query->locks_rows = true;
  AcceptEmit(tokens, emit);
  if (with.empty()) return query;
  if (!query->with.empty()) Enclose(query);
  query->with = std::move(with);
  query->recursive = recursive;
  query->offset = offset;
  return query;
}

}  // namespace

bool AtQuery(const TokenCursor& tokens) {
  return tokens.AtAny({"select", "with", "table", "(", "values (", "istream (", "dstream (", "rstream ("});
}

ast::QueryPtr ParseQuery(TokenCursor& tokens, ast::Emit* emit) { return ParseWholeQuery(tokens, emit); }

ast::QueryPtr ParseSubquery(TokenCursor& tokens) { return ParseParenthesized(tokens, nullptr); }

ast::QueryPtr ParseDerivedStream(TokenCursor& tokens) { return ParseOperand(tokens, nullptr); }

ast::QueryPtr ParseQueryOrTable(TokenCursor& tokens, ast::Emit* emit) {
  if (AtQuery(tokens)) return ParseQuery(tokens, emit);
  const OpenQuery query = NewQuery(tokens.Offset());
  ParseTable(tokens, SelectAllFrom(*query));
  AcceptEmit(tokens, emit);
  return query;
}

}  // namespace tailrace
