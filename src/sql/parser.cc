#include "sql/parser.h"

#include "sql/definition_parser.h"
#include "sql/expression_parser.h"
#include "sql/function_parser.h"
#include "sql/option_parser.h"
#include "sql/query_parser.h"
#include "sql/rule_parser.h"
#include "sql/token_cursor.h"
#include "sql/write_parser.h"

namespace tailrace {
namespace {

using Node = decltype(ast::Statement::node);

ast::Advance ParseAdvance(TokenCursor& tokens) {
  tokens.Expect("stream");
  ast::Advance advance{tokens.ExpectObjectName()};
  tokens.Expect("to");
  advance.time = ParseExpression(tokens);
  return advance;
}

ast::Checkpoint ParseBackup(TokenCursor& tokens) {
  tokens.Expect("to");
  if (!tokens.At(Token::Kind::kString)) tokens.Fail("the name of a folder, in single quotes");
  return {tokens.Take().text};
}

ast::Run ParseRun(TokenCursor& tokens, bool explain) {
  ast::Run run{.subscribe = tokens.Accept("subscribe"), .explain = explain};
  if (run.subscribe) tokens.Accept("to");
  run.query = ParseQueryOrTable(tokens, &run.emit);
  if (run.subscribe && tokens.Accept("after")) ParseExpression(tokens, run.after.emplace());
  return run;
}

Node ParseExplain(TokenCursor& tokens) {
  // Alone, it is the name of an object.
  const bool analyze = !tokens.AtStatementEnd(1) && tokens.AcceptAny({"analyze", "analyse"});
  if (tokens.AtAny({"create", "insert into", "delete from"}) || (tokens.At("update") && !tokens.AtStatementEnd(1)))
    tokens.Unsupported("EXPLAIN " + ToUpper(tokens.Peek().text));
  if (AtQuery(tokens) || tokens.At("subscribe")) {
    ast::Run run = ParseRun(tokens, /*explain=*/true);
    run.analyze = analyze;
    return run;
  }
  AcceptObjectKind(tokens);
  return ast::ExplainObject{tokens.ExpectObjectName(), analyze};
}

Node ParseDescribe(TokenCursor& tokens) {
  if (AtQuery(tokens)) return ast::Describe{ParseQuery(tokens)};
  const ast::QueryPtr query = ParseQueryOrTable(tokens);
  const auto* file = std::get_if<ast::FileTable>(&std::get<ast::Select>(query->body).from->source);
  return ast::Describe{query, file != nullptr ? std::optional(*file) : std::nullopt};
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
  if (tokens.Accept("indexes")) return ast::ShowObjects{ast::ObjectKind::kIndex};
  if (tokens.Accept("rules")) return ast::ShowObjects{ast::ObjectKind::kRule};
  if (tokens.Accept("functions")) return ast::ShowObjects{ast::ObjectKind::kFunction};
  if (tokens.Accept("tables") || tokens.Accept("objects")) return ast::ShowObjects{};
  if (!tokens.Accept("create")) return ast::Setting{ParseSettingName(tokens)};
  AcceptObjectKind(tokens);
  return ast::ShowCreate{tokens.ExpectObjectName()};
}

ast::Setting ParseSet(TokenCursor& tokens) {
  tokens.Accept("session");
  const bool needs_sign = !tokens.At("time zone");
  ast::Setting setting{ParseSettingName(tokens)};
  if (!tokens.Accept("=") && !tokens.Accept("to") && needs_sign) tokens.Fail("\"=\" or TO");
  setting.value = ParseOptionValue(tokens);
  return setting;
}

// Statements run one at a time, which satisfies every isolation level.
ast::Transaction ParseBegin(TokenCursor& tokens) {
  do {
    tokens.Refuse({"read only"});
    if (tokens.Accept("isolation level") &&
        !tokens.AcceptAny({"serializable", "repeatable read", "read committed", "read uncommitted"})) {
      tokens.Fail("SERIALIZABLE, REPEATABLE READ, READ COMMITTED or READ UNCOMMITTED");
    }
  } while (tokens.AcceptAny({",", "read write", "deferrable", "not deferrable"}) ||
           tokens.AtAny({"isolation level", "read only"}));
  return {ast::Transaction::Kind::kBegin};
}

ast::Transaction ParseTransaction(TokenCursor& tokens) {
  if (tokens.Accept("start transaction")) return ParseBegin(tokens);
  const std::string& verb = tokens.Take().text;
  tokens.AcceptAny({"work", "transaction"});
  if (verb == "begin") return ParseBegin(tokens);
  if (tokens.At("to")) tokens.Unsupported("SAVEPOINT");
  tokens.Refuse({"and chain"});
  tokens.Accept("and no chain");
  return {verb == "commit" || verb == "end" ? ast::Transaction::Kind::kCommit : ast::Transaction::Kind::kRollback};
}

Node ParseStatement(TokenCursor& tokens) {
  if (AtQuery(tokens) || tokens.At("subscribe")) return ParseRun(tokens, /*explain=*/false);
  if (tokens.AtAny({"create index", "create unique"})) return ParseCreateIndex(tokens);
  if (tokens.AtAny({"create function", "create or replace function"})) return ParseCreateFunction(tokens);
  if (tokens.At("create")) return ParseCreate(tokens);
  if (tokens.At("define")) return ParseDefine(tokens);
  if (tokens.At("drop")) return ParseDrop(tokens);
  if (tokens.At("insert")) return ParseInsert(tokens);
  if (tokens.AtAny({"update", "delete"})) return ParseModify(tokens);
  if (tokens.At("truncate")) return ParseTruncate(tokens);
  if (tokens.At("copy")) return ParseCopy(tokens);
  if (tokens.AtAny({"begin", "start transaction", "commit", "end", "rollback", "abort"}))
    return ParseTransaction(tokens);
  if (tokens.Accept("advance")) return ParseAdvance(tokens);
  if (tokens.Accept("checkpoint")) return ast::Checkpoint{};
  if (tokens.Accept("backup")) return ParseBackup(tokens);
  if (tokens.Accept("explain")) return ParseExplain(tokens);
  if (tokens.AcceptAny({"describe", "desc"})) return ParseDescribe(tokens);
  if (tokens.Accept("show")) return ParseShow(tokens);
  if (tokens.Accept("set")) return ParseSet(tokens);
  tokens.Refuse({"alter", "merge", "savepoint", "release", "prepare", "execute", "declare", "reset"});
  tokens.FailWithKeywords(
      "a statement, such as SELECT or CREATE",
      "SELECT SUBSCRIBE CREATE DEFINE DROP INSERT UPDATE DELETE TRUNCATE COPY BEGIN COMMIT ROLLBACK ADVANCE "
      "CHECKPOINT BACKUP EXPLAIN DESCRIBE SHOW SET WITH VALUES");
}

}  // namespace

std::vector<ast::Statement> ParseScript(std::string_view script) {
  TokenCursor tokens(script);
  std::vector<ast::Statement> statements;
  while (!tokens.At(Token::Kind::kEnd)) {
    if (tokens.Accept(";")) continue;
    const size_t offset = tokens.Offset();
    Node node = ParseStatement(tokens);
    if (!tokens.AtStatementEnd()) {
      tokens.FailWithKeywords("the end of the statement",
                              "FROM JOIN WHERE GROUP HAVING QUALIFY UNION ORDER LIMIT EMIT WITH RETURNING CASCADE");
    }
    statements.push_back({std::move(node), offset, std::string(script.substr(offset, tokens.PreviousEnd() - offset))});
  }
  return statements;
}

}  // namespace tailrace
