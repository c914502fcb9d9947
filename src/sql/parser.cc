#include "sql/parser.h"

#include "sql/definition_parser.h"
#include "sql/expression_parser.h"
#include "sql/option_parser.h"
#include "sql/query_parser.h"
#include "sql/token_cursor.h"

namespace tailrace {
namespace {

using Node = decltype(ast::Statement::node);

bool AtStatementEnd(const TokenCursor& tokens) { return tokens.At(";") || tokens.At(Token::Kind::kEnd); }

ast::Insert ParseInsert(TokenCursor& tokens) {
  tokens.Expect("into");
  ast::Insert insert{tokens.ExpectName()};
  if (!AtQuery(tokens, 1)) insert.columns = tokens.AcceptNameList();
  tokens.Refuse({"default values"});
  insert.query = ParseQuery(tokens);
  tokens.Refuse({"on conflict", "returning"});
  return insert;
}

ast::Advance ParseAdvance(TokenCursor& tokens) {
  tokens.Expect("stream");
  ast::Advance advance{tokens.ExpectName()};
  tokens.Expect("to");
  advance.time = ParseExpression(tokens);
  return advance;
}

ast::Run ParseRun(TokenCursor& tokens, bool explain) {
  ast::Run run{.subscribe = tokens.Accept("subscribe"), .explain = explain};
  if (run.subscribe) tokens.Accept("to");
  run.query = ParseQueryOrTable(tokens, &run.emit);
  return run;
}

Node ParseExplain(TokenCursor& tokens) {
  if (tokens.At("analyze")) tokens.Unsupported("EXPLAIN ANALYZE");
  if (tokens.AtAny({"create", "insert into"})) tokens.Unsupported("EXPLAIN " + ToUpper(tokens.Peek().text));
  if (AtQuery(tokens) || tokens.At("subscribe")) return ParseRun(tokens, /*explain=*/true);
  AcceptObjectKind(tokens);
  return ast::ExplainObject{tokens.ExpectName()};
}

std::string ParseSettingName(TokenCursor& tokens) {
  if (tokens.Accept("time zone")) return "timezone";
  return ToLower(tokens.At(Token::Kind::kString) ? tokens.Take().text : tokens.ExpectLabel().text);
}

Node ParseShow(TokenCursor& tokens) {
  if (tokens.Accept("streams")) return ast::ShowObjects{ast::ObjectKind::kStream};
  if (tokens.Accept("views")) return ast::ShowObjects{ast::ObjectKind::kView};
  if (tokens.Accept("materialized views")) return ast::ShowObjects{ast::ObjectKind::kMaterializedView};
  if (tokens.Accept("sinks")) return ast::ShowObjects{ast::ObjectKind::kSink};
  if (tokens.Accept("tables") || tokens.Accept("objects")) return ast::ShowObjects{};
  if (!tokens.Accept("create")) return ast::Setting{ParseSettingName(tokens)};
  AcceptObjectKind(tokens);
  return ast::ShowCreate{tokens.ExpectName()};
}

ast::Setting ParseSet(TokenCursor& tokens) {
  tokens.Accept("session");
  const bool needs_sign = !tokens.At("time zone");
  ast::Setting setting{ParseSettingName(tokens)};
  if (!tokens.Accept("=") && !tokens.Accept("to") && needs_sign) tokens.Fail("\"=\" or TO");
  setting.value = ParseOptionValue(tokens);
  return setting;
}

Node ParseStatement(TokenCursor& tokens) {
  if (AtQuery(tokens) || tokens.At("subscribe")) return ParseRun(tokens, /*explain=*/false);
  if (tokens.At("create")) return ParseCreate(tokens);
  if (tokens.At("drop")) return ParseDrop(tokens);
  if (tokens.Accept("insert")) return ParseInsert(tokens);
  if (tokens.Accept("advance")) return ParseAdvance(tokens);
  if (tokens.Accept("explain")) return ParseExplain(tokens);
  if (tokens.Accept("describe") || tokens.Accept("desc")) return ast::Describe{ParseQueryOrTable(tokens)};
  if (tokens.Accept("show")) return ParseShow(tokens);
  if (tokens.Accept("set")) return ParseSet(tokens);
  tokens.Refuse({"update", "delete", "copy", "define", "alter", "truncate", "merge", "begin", "start transaction",
                 "commit", "rollback", "prepare", "execute", "declare", "reset", "checkpoint"});
  tokens.FailWithKeywords("a statement, such as SELECT or CREATE",
                          "SELECT SUBSCRIBE CREATE DROP INSERT ADVANCE EXPLAIN DESCRIBE SHOW SET WITH VALUES");
}

}  // namespace

std::vector<ast::Statement> ParseScript(std::string_view script) {
  TokenCursor tokens(script);
  std::vector<ast::Statement> statements;
  while (!tokens.At(Token::Kind::kEnd)) {
    if (tokens.Accept(";")) continue;
    const size_t offset = tokens.Offset();
    Node node = ParseStatement(tokens);
    if (!AtStatementEnd(tokens)) {
      tokens.FailWithKeywords("the end of the statement", "FROM WHERE GROUP HAVING ORDER LIMIT EMIT WITH CASCADE");
    }
    statements.push_back({std::move(node), offset, std::string(script.substr(offset, tokens.PreviousEnd() - offset))});
  }
  return statements;
}

}  // namespace tailrace
