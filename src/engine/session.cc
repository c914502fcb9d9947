#include "engine/session.h"

#include <algorithm>

#include "engine/status_tables.h"
#include "engine/stream.h"
#include "functions/table_rows.h"

namespace tailrace {

Session::Session(const EngineOptions& options, Disk& files, Clock& clock, Client& session_client)
    : client(session_client),
      workers(options.threads),
      rejected(std::make_shared<RejectedLog>(logs,
                                             [this] {
                                               std::vector<std::pair<std::string, Rejection>> errors;
                                               for (const auto& dataflow : scheduler.Dataflows()) {
                                                 for (Rejection& error : dataflow->ProvisionalErrors())
                                                   errors.emplace_back(dataflow->Name(), std::move(error));
                                               }
                                               return errors;
                                             })),
      runtime{options, {files, clock, workers, [this](const std::string& text) { Notice(text); }}, files, *rejected},
      scheduler(runtime, client) {
  if (IsTest()) workers.ShareEveryJob();
}

void Session::CheckNoTransaction(std::string_view statement) const {
  if (transaction.state == Transaction::State::kImplicit) return;
  throw Error(sqlstate::kInTransaction, "{} cannot run inside a transaction block", statement)
      .WithHint("Put it before BEGIN or after COMMIT.");
}

void Session::Notice(const std::string& text) const {
  if (!runtime.IsRebuilding()) client.Notice(text);
}

Settings Session::GetSettings() const {
  return {zone.Name(), runtime.work_limits, runtime.adaptive_filters, connecting};
}

void Session::SetSettings(const Settings& settings) {
  zone = settings.zone == TimeZone().Name() ? TimeZone() : TimeZone::Named(settings.zone);
  runtime.work_limits = settings.limits;
  runtime.adaptive_filters = settings.adaptive_filters;
  connecting = settings.connecting;
}

void Session::AddToCatalog(CatalogEntry entry) {
  entry.definitions.push_back(definition);
  if (change) change->NoteMade(entry.name);
  catalog.Add(std::move(entry));
}

std::unique_ptr<OutputFile> Session::CreateFile(const std::string& path) {
  std::unique_ptr<OutputFile> shared = path == "-" ? client.OpenStandardOutput() : nullptr;
  return shared ? std::move(shared) : runtime.world.files.Create(path);
}

ast::Name Resolver::Provide(const std::shared_ptr<Source>& relation) {
  provided_.push_back(relation);
  return {relation->name, /*quoted=*/true};
}

PlanPtr Resolver::Resolve(const ast::NamedTable& table) {
  for (const std::shared_ptr<Source>& relation : provided_) {
    if (table.name.text == relation->name) return MakeScan(relation);
  }
  if (table.schema && table.schema->Matches("tailrace")) {
    if (table.name.Matches("rejected")) return MakeScan(session_.rejected);
    if (table.name.Matches("functions")) return FunctionsTable();
    if (PlanPtr status = ScanStatusTable(table.name, session_)) return status;
    throw Error(sqlstate::kUndefinedTable, "relation \"tailrace.{}\" does not exist", table.name.text)
        .WithHint("The schema tailrace has sources, sinks, operators, checkpoints, rejected and functions.");
  }
  if (table.schema && !table.schema->Matches("public")) {
    throw Error(sqlstate::kUndefinedTable, "relation \"{}.{}\" does not exist", table.schema->text, table.name.text)
        .WithHint("The name of a file goes in single quotes.");
  }
  const auto is_named = [&](const std::string& name) { return table.name.Matches(name); };
  if (std::ranges::any_of(session_.unknown, is_named)) throw ColumnsUnknown();
  if (session_.change && session_.catalog.Find(table.name) == nullptr) session_.change->Provide(table.name);
  const CatalogEntry& entry = session_.catalog.Get(table.name);
  if (!entry.plan)
    throw Error(sqlstate::kWrongObjectType, "\"{}\" is {}, which cannot be read", entry.name, AKindName(entry.kind));
  reads.insert(entry.name);
  return entry.plan;
}

PlanPtr Resolver::Resolve(const ast::FileTable& file) {
  if (pipes_.contains(file.path)) return pipes_.at(file.path);
  if (file.path == "-") ClaimStandardInput(session_, "an earlier query");
  const auto stream = std::make_shared<Stream>(DefineStream(file, session_.runtime, *this), session_.runtime);
  PlanPtr scan = MakeScan(stream);
  if (!stream->Definition().connector->CanReread()) pipes_[file.path] = scan;
  return scan;
}

std::vector<std::shared_ptr<const SqlFunction>> Resolver::Functions(std::string_view name) {
  std::vector<std::shared_ptr<const SqlFunction>> functions;
  for (const CatalogEntry* overload : session_.catalog.Overloads(name)) {
    if (overload == replaced) continue;
    reads.insert(overload->name);
    functions.push_back(overload->function);
  }
  return functions;
}

void ClaimStandardInput(Session& session, const std::string& reader) {
  if (session.runtime.IsRebuilding()) return;  // It reads nothing unless this run's script declares it too.
  if (const std::string& owner = session.runtime.options.stdin_reader; !owner.empty()) {
    throw Error(sqlstate::kBadDefinition, "standard input is read by {}", owner)
        .WithHint("To read rows from it, use tailrace run.");
  }
  if (session.stdin_reader.empty()) {
    session.stdin_reader = reader;
    return;
  }
  throw Error(sqlstate::kBadDefinition, "standard input is read by {} already", session.stdin_reader)
      .WithHint("Declare one stream on it, and any number of views and sinks on that.");
}

PlanPtr FunctionsTable() {
  std::vector<std::vector<std::string>> rows;
  const auto list = [&](const FunctionRegistry& registry, const char* kind) {
    for (const Overload& overload : registry.Overloads()) {
      if (overload.doc.about.empty()) continue;
      std::vector<std::string> signatures;
      for (const Overload& sibling : registry.Overloads()) {
        if (sibling.name != overload.name) continue;
        std::vector<std::string> params;
        for (const Type param : sibling.params) params.push_back(param == Type() ? "any" : param.Name());
        signatures.push_back(fmt::format("({}{})", Join(params, ", "), sibling.variadic ? ", ..." : ""));
      }
      rows.push_back({std::string(overload.name), Join(signatures, " "), std::string(overload.doc.about),
                      std::string(overload.doc.example), std::string(overload.doc.gives), kind});
    }
  };
  list(BuiltinFunctions(), "scalar");
  list(TableFunctionSignatures(), "table");
  ValuesNode values;
  for (const char* name : {"name", "signature", "about", "example", "gives", "kind"})
    values.schema.push_back({name, TypeId::kText});
  values.rows = TextBatch(values.schema.size(), rows);
  return MakePlan(std::move(values));
}

}  // namespace tailrace
