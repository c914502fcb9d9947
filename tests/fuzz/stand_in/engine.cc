// What the fuzzer has in place of the engine, so that its time goes into the protocol. It hands back what it is given:
// a query shows its parameters, and COPY TO the rows of the last COPY FROM, whose columns are named after their types.
#include "../with_service.h"
#include "engine/serving/connection.h"

namespace tailrace {
namespace {

Type TypeNamed(const ast::Name& column) {
  const std::string_view name = column.text;
  const Type type = FindType(name.substr(0, name.find('['))).value_or(TypeId::kText);
  const Type element = type.id == TypeId::kDecimal ? Type::Decimal(20, 5) : type;
  return name.ends_with("[]") ? Type::ArrayOf(element) : element;
}

}  // namespace

struct Service::Parts {};

// NOLINTNEXTLINE(performance-unnecessary-value-param)
Service::Service(EngineOptions, ServiceLimits, Disk&, Disk&, Client&) {}
Service::~Service() = default;

void WithService(const std::function<void(Service&)>& use) {
  NobodyListens operator_client;
  Service service({}, {}, LocalDisk(), LocalDisk(), operator_client);
  use(service);
}

class Subscriber {
 public:
  Batch row;
  int left = 3;
};

struct Connection::Parts {
  TransactionStatus status = TransactionStatus::kIdle;
  TimeZone zone;
  Schema copied;
  Wave rows;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param)
Connection::Connection(Service&, Identity, int) : parts_(std::make_unique<Parts>()) {}
Connection::~Connection() = default;

Description Connection::Describe(const ast::Statement& statement, std::vector<Type> declared) {
  Description description{std::move(declared)};
  if (const auto* copy = std::get_if<ast::Copy>(&statement.node); copy != nullptr && !copy->query) {
    Schema& columns = description.copied.emplace();
    for (const ast::Name& column : copy->columns) columns.push_back({column.text, TypeNamed(column)});
    if (columns.empty()) columns.push_back({"text", TypeId::kText});
  } else if (std::holds_alternative<ast::Run>(statement.node)) {
    Schema& columns = description.result.emplace();
    for (const Type type : description.parameters) columns.push_back({"parameter", type});
  }
  return description;
}

Reply Connection::Execute(const ast::Statement& statement, const Request& request, Receiver& receiver) {
  if (const auto* control = std::get_if<ast::Transaction>(&statement.node)) {
    const bool begins = control->kind == ast::Transaction::Kind::kBegin;
    parts_->status = begins ? TransactionStatus::kOpen : TransactionStatus::kIdle;
    return {begins ? "BEGIN" : "COMMIT"};
  }
  if (request.upload) {
    parts_->copied = *Describe(statement).copied;
    parts_->rows = request.upload->rows.value_or(Wave());
    return {"COPY", 0};
  }
  if (std::holds_alternative<ast::Copy>(statement.node)) {
    receiver.Columns(parts_->copied);
    for (const Batch& batch : parts_->rows) receiver.Rows(batch);
    return {"COPY", 0};
  }
  const auto* run = std::get_if<ast::Run>(&statement.node);
  if (run == nullptr) throw Error(sqlstate::kNotSupported, "not here: {}", statement.text).At(statement.offset);
  Schema schema;
  for (const Column& parameter : request.parameters) schema.push_back({"parameter", parameter.GetType()});
  receiver.Columns(schema);
  const Batch row{.rows = 1, .columns = request.parameters};
  if (run->subscribe) return {.command = "SUBSCRIBE", .subscriber = std::make_shared<Subscriber>(Subscriber{row})};
  receiver.Rows(row.Take(RowList(3, 0)));
  return {"SELECT", 3};
}

void Connection::FailTransaction() {
  if (parts_->status == TransactionStatus::kOpen) parts_->status = TransactionStatus::kFailed;
}

Wave Connection::Fetch(Subscriber& subscriber, size_t, int64_t) {
  return subscriber.left-- > 0 ? Wave{subscriber.row} : Wave();
}

bool Connection::HasEnded(const Subscriber& subscriber) { return subscriber.left <= 0; }
void Connection::Commit() {}
void Connection::Cancel() {}
void Connection::ForgetCancel() {}
TransactionStatus Connection::Status() const { return parts_->status; }
const TimeZone& Connection::Zone() const { return parts_->zone; }
void Connection::Set(const std::string&, const std::string&) {}
std::vector<std::pair<std::string, std::string>> Connection::TakeChangedSettings() { return {}; }
int64_t Connection::IdleInTransactionTimeout() const { return 0; }

}  // namespace tailrace
