// POST /v1/sql.

#include "base/text.h"
#include "server/http/result_writer.h"
#include "server/http/routes.h"
#include "server/http/sql_body.h"
#include "sql/parser.h"

namespace tailrace::http {
namespace {

bool IsSubscription(const ast::Statement& statement) {
  if (const auto* copy = std::get_if<ast::Copy>(&statement.node)) return copy->subscribe != nullptr;
  const auto* run = std::get_if<ast::Run>(&statement.node);
  return run != nullptr && run->subscribe && !run->explain;
}

void CheckFitsRequest(const ast::Statement& statement, bool is_last) {
  const auto* copy = std::get_if<ast::Copy>(&statement.node);
  if (copy != nullptr && !copy->query && copy->path == "-") {
    throw Error(sqlstate::kNotSupported, "COPY FROM STDIN has no input here")
        .WithHint("Post the rows to /v1/relations/NAME/rows.")
        .At(statement.offset);
  }
  if (std::holds_alternative<ast::ConnectionCommand>(statement.node)) {
    throw Error(sqlstate::kNotSupported, "cursors and prepared statements need the PostgreSQL protocol")
        .At(statement.offset);
  }
  if (!is_last && IsSubscription(statement)) {
    throw Error(sqlstate::kNotSupported, "SUBSCRIBE has to be the last statement of a request").At(statement.offset);
  }
}

std::vector<ast::Statement> ParseStatements(const SqlBody& body) {
  std::vector<ast::Statement> statements = ParseScript(body.sql);
  if (statements.empty()) throw Error(sqlstate::kSyntax, "the request has no statement");
  if (statements.size() > 1 && !body.parameters.empty()) {
    throw Error(sqlstate::kSyntax, "a request with parameters can have only one statement").At(statements[1].offset);
  }
  for (const ast::Statement& statement : statements) CheckFitsRequest(statement, &statement == &statements.back());
  return statements;
}

}  // namespace

void PostSql(Call& call) {
  const Limits& limits = call.context.limits;
  call.target.Allow({});
  const SqlBody body =
      SqlBody::Parse(call.reader.ReadBody(limits.message_bytes, "--max-message-size", limits.idle_time).View());
  const std::vector<ast::Statement> statements = ParseStatements(body);
  const ast::Statement& last = statements.back();
  const ResultFormat format = ChooseResultFormat(call.head, IsSubscription(last));

  Connection connection(call.context.service, call.identity, call.socket.Descriptor());
  ResultWriter writer(call, connection, {.format = format, .is_subscription = IsSubscription(last)});
  for (const ast::Statement& statement : std::span(statements).first(statements.size() - 1)) {
    DeafReceiver unseen;
    ExecuteCounted(call, connection, statement, {.more_follows = true}, unseen);
    writer.AddNoticesOf(unseen);
  }
  Request request{.may_go_on = format == ResultFormat::kEvents};
  if (!body.parameters.empty()) {
    request.parameters = body.ParametersAs(connection.Describe(last).parameters, connection.Zone());
  }
  writer.Answer(last, request);
}

}  // namespace tailrace::http
