#include <algorithm>

#include "data/interval.h"
#include "data/value_text.h"
#include "server/postgres/executor.h"
#include "server/postgres/parameters.h"

// DECLARE, FETCH, MOVE, CLOSE, PREPARE, EXECUTE, DEALLOCATE and DISCARD.
namespace tailrace::postgres {
namespace {

using CommandKind = ast::ConnectionCommand::Kind;

// Keeps only the last batch.
struct LastRows final : Receiver {
  void Notice(const std::string& /*text*/) override {}
  void Columns(const Schema& /*schema*/) override {}
  void Rows(const Batch& rows) override {
    if (rows.rows > 0) batch = rows;
  }

  Batch batch;
};

int64_t FetchDeadline(const std::vector<ast::Option>& options) {
  int64_t deadline = kNever;
  for (const ast::Option& option : options) {
    if (option.name != "timeout") {
      throw Error(sqlstate::kSyntax, "option {} is not recognized", Excerpt(option.name))
          .WithHint("FETCH has only the option timeout.")
          .At(option.offset);
    }
    const std::optional<Interval> timeout = ParseInterval(option.value);
    if (!timeout || timeout->Span() < 0) {
      throw Error(sqlstate::kBadParameter, "invalid timeout: {}", Excerpt(option.value))
          .WithHint("It is a length of time, such as '500ms'.")
          .At(option.offset);
    }
    deadline = DeadlineIn(static_cast<int64_t>(std::min<Int128>(timeout->Span(), kNever)));
  }
  return deadline;
}

// The protocol can prepare any statement. One that names itself would never end.
void CheckIsPlainStatement(const Prepared& prepared, const ast::Name& name) {
  if (prepared.statement && !prepared.As<ast::ConnectionCommand>() && !prepared.As<ast::Copy>()) return;
  throw Error(sqlstate::kNotSupported, "{} cannot be run by another statement", Excerpt(name.text)).At(name.offset);
}

// For the statement behind a name, whose offsets are in another text.
template <typename Run>
auto WithoutOffset(Run run) {
  try {
    return run();
  } catch (Error& error) {
    error.offset.reset();
    throw;
  }
}

}  // namespace

Description Executor::DescribeCommand(const ast::ConnectionCommand& command, std::vector<Type> declared) {
  if (command.kind == CommandKind::kDeclare)
    return {connection_.Describe(*command.statement, std::move(declared)).parameters};
  Description description{std::move(declared)};
  if (command.kind == CommandKind::kFetch) {
    const auto found = portals_.find(KeyOf(*command.name));
    if (found != portals_.end()) description.result = found->second->prepared->description.result;
  } else if (command.kind == CommandKind::kExecute) {
    const auto found = statements_.find(KeyOf(*command.name));
    if (found != statements_.end()) description.result = found->second->description.result;
  }
  return description;
}

bool Executor::FetchesBinary(const ast::Statement& statement) const {
  const auto* command = std::get_if<ast::ConnectionCommand>(&statement.node);
  if (command == nullptr || command->kind != CommandKind::kFetch) return false;
  const auto found = portals_.find(KeyOf(*command->name));
  return found != portals_.end() && found->second->is_binary;
}

Reply Executor::RunCommand(const ast::ConnectionCommand& command, const Request& request, Receiver& out) {
  const std::string key = command.name ? KeyOf(*command.name) : "";
  switch (command.kind) {
    case CommandKind::kDeclare:
      Declare(command, request);
      return {"DECLARE CURSOR"};
    case CommandKind::kFetch:
      return {"FETCH", Fetch(command, out)};
    case CommandKind::kMove: {
      LastRows ignored;
      return {"MOVE", Fetch(command, ignored)};
    }
    case CommandKind::kClose:
      if (!command.name) {
        portals_.clear();
        return {"CLOSE CURSOR ALL"};
      }
      GetPortal(key);
      DropPortal(key);
      return {"CLOSE CURSOR"};
    case CommandKind::kPrepare: {
      Prepared prepared{.statement = command.statement};
      for (const ast::TypeName& name : command.types)
        prepared.parameter_oids.push_back(name.type.id == TypeId::kUnknown ? 0 : OidOf(name.type));
      Prepare(key, std::move(prepared));
      return {"PREPARE"};
    }
    case CommandKind::kExecute:
      return ExecutePrepared(command, request, out);
    case CommandKind::kDeallocate:
      if (!command.name) {
        std::erase_if(statements_, [](const auto& entry) { return !entry.first.empty(); });
        return {"DEALLOCATE ALL"};
      }
      GetPrepared(key);
      DropPrepared(key);
      return {"DEALLOCATE"};
    case CommandKind::kDiscard:
      DiscardAll();
      return {"DISCARD ALL"};
  }
  TR_UNREACHABLE();
}

void Executor::Declare(const ast::ConnectionCommand& command, const Request& request) {
  if (!command.holds && !request.more_follows && connection_.Status() == TransactionStatus::kIdle) {
    throw Error(sqlstate::kNoTransaction, "DECLARE CURSOR can only be used in transaction blocks")
        .WithHint("Say BEGIN first, or declare it WITH HOLD.");
  }
  const auto prepared = std::make_shared<Prepared>(Prepared{.statement = command.statement});
  const std::shared_ptr<Portal> cursor = NewPortal(prepared);
  cursor->is_binary = command.is_binary;
  cursor->holds = command.holds;
  cursor->has_started = true;
  cursor->reply = connection_.Execute(*command.statement, request, cursor->rows);
  prepared->description.result = cursor->rows.GetSchema();
  AddPortal(KeyOf(*command.name), cursor);
}

int64_t Executor::Fetch(const ast::ConnectionCommand& command, Receiver& out) {
  const int64_t deadline = FetchDeadline(command.options);
  const std::shared_ptr<Portal> cursor = GetPortal(KeyOf(*command.name));
  CheckIsPlainStatement(*cursor->prepared, *command.name);
  const std::optional<Schema>& schema = cursor->prepared->description.result;
  if (!schema) throw Error(sqlstate::kWrongState, "portal {} has no rows to fetch", Excerpt(command.name->text));
  return WithoutOffset([&] {
    cursor->request.more_follows = true;
    Start(*cursor, cursor->rows);
    out.Columns(*schema);
    return Give(*cursor, out, command.count.value_or(kAllRows), deadline);
  });
}

Reply Executor::ExecutePrepared(const ast::ConnectionCommand& command, const Request& request, Receiver& out) {
  const std::shared_ptr<const Prepared> prepared = GetPrepared(KeyOf(*command.name));
  CheckIsPlainStatement(*prepared, *command.name);
  const std::vector<Type>& types = prepared->description.parameters;
  if (command.arguments.size() != types.size()) {
    Error error(sqlstate::kSyntax, "wrong number of parameters for prepared statement {}", Excerpt(command.name->text));
    error.detail = fmt::format("Expected {} parameters but got {}.", types.size(), command.arguments.size());
    throw error;  // NOLINT(misc-throw-by-value-catch-by-reference)
  }
  const Request with_values{.parameters = Evaluate(command.arguments, types), .more_follows = request.more_follows};
  return WithoutOffset([&] { return Execute(*prepared->statement, with_values, out); });
}

// By a query of the arguments, each cast to its type.
std::vector<Column> Executor::Evaluate(const std::vector<ast::Expr>& arguments, const std::vector<Type>& types) {
  if (arguments.empty()) return {};
  const auto query = std::make_shared<ast::Query>();
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Type type = HasDigits(types[i]) ? TypeId::kText : types[i];
    std::get<ast::Select>(query->body)
        .items.push_back(
            {{.kind = ast::Expr::Kind::kCast, .offset = arguments[i].offset, .args = {arguments[i]}, .type = {type}}});
  }
  LastRows row;
  connection_.Execute({ast::Run{query}}, {.more_follows = true}, row);
  if (row.batch.rows != 1) throw Error(sqlstate::kCardinality, "an argument of EXECUTE has to be one value");
  std::vector<Column>& values = row.batch.columns;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!HasDigits(types[i])) continue;
    values[i] = values[i].IsNull(0) ? NullParameter(types[i]) : TextParameter(ValueText(values[i], 0), types[i], {});
  }
  return std::move(values);
}

void Executor::DiscardAll() {
  if (connection_.Status() != TransactionStatus::kIdle)
    throw Error(sqlstate::kInTransaction, "DISCARD ALL cannot run inside a transaction block");
  portals_.clear();
  statements_.clear();
  connection_.Set("all", "default");
  for (const auto& [name, value] : settings_) connection_.Set(name, value);
}

}  // namespace tailrace::postgres
