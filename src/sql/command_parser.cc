#include "sql/command_parser.h"

#include "data/number_text.h"
#include "sql/expression_parser.h"
#include "sql/option_parser.h"
#include "sql/query_parser.h"
#include "sql/type_parser.h"

namespace tailrace {
namespace {

using CommandKind = ast::ConnectionCommand::Kind;

ast::ConnectionCommand ParseDeclare(TokenCursor& tokens) {
  ast::ConnectionCommand declare{.kind = CommandKind::kDeclare, .name = tokens.ExpectName()};
  do {
    if (tokens.Accept("binary")) declare.is_binary = true;
    if (tokens.At("scroll")) tokens.Unsupported("SCROLL", "A cursor only moves forward.");
  } while (tokens.AcceptAny({"no scroll", "insensitive", "asensitive"}) || tokens.At("binary"));
  tokens.Expect("cursor");
  declare.holds = tokens.Accept("with hold");
  if (!declare.holds) tokens.Accept("without hold");
  tokens.Expect("for");
  if (!AtQuery(tokens) && !tokens.At("subscribe")) tokens.Fail("a query or SUBSCRIBE");
  declare.statement = std::make_shared<ast::Statement>(ParseStatement(tokens));
  return declare;
}

// Nothing for ALL.
std::optional<int64_t> ParseFetchCount(TokenCursor& tokens) {
  // A last word is the cursor's name, whatever else it could mean.
  if (tokens.AtStatementEnd(1) || tokens.At("with", 1)) return 1;
  if (tokens.AtAny({"backward", "prior", "first", "last", "absolute", "relative", "-", "forward -"}))
    tokens.Unsupported("moving a cursor in this way", "A cursor only moves forward, by a number of rows or by ALL.");
  if (tokens.Accept("next")) return 1;
  tokens.Accept("forward");
  if (tokens.Accept("all")) return std::nullopt;
  if (!tokens.At(Token::Kind::kNumber)) return 1;
  const std::optional<int64_t> count = ParseInteger(tokens.Peek().text);
  if (!count) tokens.Fail("a number of rows");
  tokens.Take();
  return count;
}

ast::ConnectionCommand ParseFetchOrMove(TokenCursor& tokens, CommandKind kind) {
  ast::ConnectionCommand fetch{.kind = kind, .count = ParseFetchCount(tokens)};
  tokens.AcceptAny({"from", "in"});
  fetch.name = tokens.ExpectName();
  if (tokens.Accept("with")) {
    tokens.Expect("(");
    ParseOptions(tokens, fetch.options, /*needs_sign=*/false);
    tokens.ExpectListEnd();
  }
  return fetch;
}

ast::ConnectionCommand ParsePrepare(TokenCursor& tokens) {
  if (tokens.At("transaction") && tokens.At(Token::Kind::kString, 1)) tokens.Unsupported("two-phase commit");
  ast::ConnectionCommand prepare{.kind = CommandKind::kPrepare, .name = tokens.ExpectName()};
  if (tokens.Accept("(")) {
    do {
      prepare.types.push_back(tokens.Accept("unknown") ? ast::TypeName() : ParseType(tokens));
    } while (tokens.Accept(","));
    tokens.ExpectListEnd();
  }
  tokens.Expect("as");
  if (!AtQuery(tokens) && !tokens.AtAny({"subscribe", "insert", "update", "delete"}))
    tokens.Fail("a query, SUBSCRIBE, INSERT, UPDATE or DELETE");
  prepare.statement = std::make_shared<ast::Statement>(ParseStatement(tokens));
  return prepare;
}

ast::ConnectionCommand ParseExecute(TokenCursor& tokens) {
  ast::ConnectionCommand execute{.kind = CommandKind::kExecute, .name = tokens.ExpectName()};
  if (!tokens.Accept("(")) return execute;
  do {
    ParseExpression(tokens, execute.arguments.emplace_back());
  } while (tokens.Accept(","));
  tokens.ExpectListEnd();
  return execute;
}

ast::ConnectionCommand ParseNameOrAll(TokenCursor& tokens, CommandKind kind) {
  if (tokens.Accept("all")) return {.kind = kind};
  return {.kind = kind, .name = tokens.ExpectName()};
}

}  // namespace

bool AtConnectionCommand(const TokenCursor& tokens) {
  return tokens.AtAny({"declare", "fetch", "move", "close", "prepare", "execute", "deallocate", "discard"});
}

ast::ConnectionCommand ParseConnectionCommand(TokenCursor& tokens) {
  const std::string& verb = tokens.Take().text;
  if (verb == "declare") return ParseDeclare(tokens);
  if (verb == "fetch") return ParseFetchOrMove(tokens, CommandKind::kFetch);
  if (verb == "move") return ParseFetchOrMove(tokens, CommandKind::kMove);
  if (verb == "close") return ParseNameOrAll(tokens, CommandKind::kClose);
  if (verb == "prepare") return ParsePrepare(tokens);
  if (verb == "execute") return ParseExecute(tokens);
  if (verb == "deallocate") {
    if (!tokens.AtStatementEnd(1)) tokens.Accept("prepare");
    return ParseNameOrAll(tokens, CommandKind::kDeallocate);
  }
  tokens.Expect("all");
  return {.kind = CommandKind::kDiscard};
}

}  // namespace tailrace
