#pragma once

#include <map>

#include "engine/catalog.h"
#include "engine/change/change.h"
#include "engine/engine.h"
#include "engine/outputs.h"
#include "engine/recovery/done_statements.h"
#include "engine/recovery/keeper.h"
#include "engine/rejected.h"
#include "engine/scheduler.h"
#include "engine/transaction.h"
#include "plan/binder.h"
#include "plan/optimize.h"

namespace tailrace {

// Everything that statements act on.
struct Session {
  Session(const EngineOptions& options, Disk& files, Clock& clock, Client& session_client);

  bool OnlyChecks() const { return runtime.options.mode == EngineOptions::Mode::kCheck; }
  bool IsTest() const { return runtime.options.mode == EngineOptions::Mode::kTest; }
  bool IsDryRun() const { return runtime.options.data && runtime.options.data->is_dry_run; }
  // For what cannot be taken back.
  void CheckNoTransaction(std::string_view statement) const;
  // But not about a statement of an earlier run.
  void Notice(const std::string& text) const;
  Settings GetSettings() const;
  void SetSettings(const Settings& settings);
  // Notes the definition in progress in it.
  void AddToCatalog(CatalogEntry entry);
  // For a sink or a COPY.
  std::unique_ptr<OutputFile> CreateFile(const std::string& path);

  Client& client;
  WorkerPool workers;
  StateStore logs;  // The containers of the next two.
  std::shared_ptr<RejectedLog> rejected;
  DoneStatements done{logs};
  Runtime runtime;
  std::optional<Keeper> keeper;
  std::unique_ptr<KeptState> kept_logs;
  Scheduler scheduler;
  Catalog catalog;
  std::vector<std::shared_ptr<Dataflow>> background_queries;
  Transaction transaction;

  std::shared_ptr<const Definition> definition;  // The one in progress.
  std::unique_ptr<CatalogChange> change;
  std::vector<Outcome> outcomes;                    // Of the changes that nobody has reported yet.
  std::vector<std::function<void()>> when_durable;  // The results of the statement in progress.
  int64_t last_number_before_run = 0;
  TimeZone zone;
  bool connecting = true;
  std::string stdin_reader;          // The stream that has standard input.
  std::vector<std::string> unknown;  // Objects whose columns a check could not learn.
  int64_t rule_definitions = 0;      // How many there have been.
};

// Resolves the names of one statement, and notes the objects that it reads.
class Resolver final : public BindContext {
 public:
  explicit Resolver(Session& session) : session_(session) {}

  PlanPtr Resolve(const ast::NamedTable& table) override;
  PlanPtr Resolve(const ast::FileTable& file) override;
  std::vector<std::shared_ptr<const SqlFunction>> Functions(std::string_view name) override;
  void Notice(const std::string& text) override { session_.Notice(text); }
  TimeZone Zone() const override { return session_.zone; }
  int64_t Now() const override { return session_.runtime.now; }
  // Lets a query that the engine has built read a relation that is not in the catalog. Gives the name for it.
  ast::Name Provide(const std::shared_ptr<Source>& relation);

  std::set<std::string> reads;
  const CatalogEntry* replaced = nullptr;  // A function that the statement must not call.

 private:
  Session& session_;
  std::vector<std::shared_ptr<Source>> provided_;
  std::map<std::string, PlanPtr> pipes_;  // By path. A pipe can be read once, however often it is named.
};

// Two readers of standard input would each miss the other's rows.
void ClaimStandardInput(Session& session, const std::string& reader);

// Those of the streams and tables that it scans.
std::vector<const Connector*> ConnectorsOf(const Plan& plan);

// Opening a file for output empties it. Throws if it is an input of `plan` or of any object, or the file of another
// sink than `replaced`.
void CheckNotInUse(const std::string& path, const Plan& plan, const std::string& writer, const std::string& replaced,
                   Session& session);

// For a query that keeps running. Without `shows_changes`, its reader can take no row back.
PlanPtr PlanStanding(const PlanPtr& bound, const ast::Emit& emit, bool shows_changes, Session& session);
// Refuses a plan that cannot run as a standing query, and warns of one that will fill the memory. A query on a pipe
// `ends`: it runs for long, but only once.
void CheckStanding(const Plan& plan, const std::string& name, Session& session, bool ends = false);
// For a query that has to end. It reads stored relations as they are once the bounded inputs of those are drained.
PlanPtr PlanQuery(const PlanPtr& bound, std::string_view statement, Session& session);
// Runs a plan for final rows until it ends, or if its input goes on, leaves it running. With `as_a_whole`, no
// failed expression is skipped.
void RunQuery(const PlanPtr& plan, std::unique_ptr<RowWriter> writer, Session& session, bool as_a_whole);

// tailrace.functions
PlanPtr FunctionsTable();

void Dispatch(const ast::Statement& statement, Session& session);

// The statements, in a file for each kind.
void Execute(const ast::Create& create, const std::string& text, Session& session);
void Execute(const ast::CreateIndex& create, const std::string& text, Session& session);
void Execute(const ast::CreateFunction& create, const std::string& text, Session& session);
void Execute(const ast::Define& define, const std::string& text, Session& session);
void Execute(const ast::Drop& drop, Session& session);
void Execute(const ast::Insert& insert, Session& session);
void Execute(const ast::Modify& modify, Session& session);
void Execute(const ast::Truncate& truncate, Session& session);
void Execute(const ast::Copy& copy, Session& session);
void Execute(const ast::Transaction& statement, Session& session);
void Execute(const ast::Advance& advance, Session& session);
void Execute(const ast::Checkpoint& checkpoint, Session& session);
void Execute(const ast::Run& run, Session& session);
void Execute(const ast::ExplainObject& explain, Session& session);
void Execute(const ast::Describe& describe, Session& session);
void Execute(const ast::ShowObjects& show, Session& session);
void Execute(const ast::ShowCreate& show, Session& session);
void Execute(const ast::Setting& setting, Session& session);

// Notes what it reads.
PlanPtr BindDefinition(const ast::Create& create, CatalogEntry& entry, Session& session);
void CreateSink(const ast::Create& create, CatalogEntry& entry, Session& session);
void CreateTable(const ast::Create& create, CatalogEntry& entry, Session& session);
void ShowPlan(const Plan& plan, Session& session, const PlanNotes& notes = {});

}  // namespace tailrace
