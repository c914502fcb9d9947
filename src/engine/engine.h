#pragma once

#include <functional>
#include <memory>
#include <span>

#include "engine/client.h"
#include "engine/runtime.h"
#include "sql/ast.h"

namespace tailrace {

class Catalog;
class Reconciler;
struct Database;
struct Session;

// Runs the statements of a script, in order.
class Engine {
 public:
  Engine(const EngineOptions& options, Disk& files, Clock& clock, Client& client);
  // The data folder is reached through `disk`, and all that SQL names through `files`.
  Engine(const EngineOptions& options, Disk& disk, Disk& files, Clock& clock, Client& client);
  ~Engine();

  // Before anything else: takes up what is in the data folder, if there is one. If the statements are known, they are
  // reconciled with that: see Reconciler. They have to outlive this.
  void Open(std::span<const ast::Statement* const> script = {});

  // A query returns when its bounded input is drained; on other input it stays, and runs along with later statements.
  void Execute(const ast::Statement& statement);
  // What an error does to the transaction in progress. For one that Execute does not see, such as the parser's.
  void FailTransaction();
  // The script has ended: runs until all inputs have.
  void RunToEnd();
  // After an error or an interrupt too: writes what is buffered and says how many rows were rejected.
  void Shutdown();

  // These are for the shell.

  // Of all views and sinks. One that is created later gets a pass of its own.
  void StartConnectors();
  // Sleeps until there is work or one of `descriptors` is readable, and then runs a step. It runs none inside a
  // transaction, whose statements have to see the same views. Calls `before_output` ahead of anything it may print.
  void Idle(std::span<const int> descriptors, const std::function<void()>& before_output);
  // If there are new ones.
  void ReportRejected();
  // In place of RunToEnd: gives the sinks all of their files, tables and inserted streams, but waits for no live input.
  void FinishSinks();
  const Catalog& GetCatalog() const;
  bool InTransaction() const;
  bool TransactionFailed() const;
  // None, unless it is a regular file that can be read.
  std::vector<std::string> ColumnsOfFile(const std::string& path);

  // The rest is for `tailrace test`.

  // While this is off, new streams and tables get no connector.
  void SetConnecting(bool connect);
  // Inserts CSV records, without a header, as if a connector had read them.
  void Feed(const ast::Name& name, std::string_view csv);
  // Runs a step in which only time has passed.
  void Tick();
  // All that is left of the session when the engine is opened anew on its data folder. The result gives it to that one.
  std::function<void(Engine&)> SaveSettings() const;
  // Returns when all so far is durable.
  void Acknowledge();
  // Builds all operators anew from their saved state.
  void Restart();
  struct Look {
    Schema schema;
    Wave rows;     // All that a sink has written, or the contents of a table or a materialized view.
    bool changes;  // Whether rows can be retracted. For a sink, each then has its diff as its weight.
  };
  Look LookAt(const ast::Name& name);

  // These are for a server.
  Session& GetSession() { return *session_; }
  // The script has ended, but statements from elsewhere may follow.
  void EndScript();

 private:
  // As Transact, and then shows what had to wait for the commit.
  void RunStatement(const std::function<void()>& action, bool ends_failure = false);
  // No more will come, so the tables end too.
  void EndStatements();
  void CloseFolder();

  std::unique_ptr<Database> database_;
  std::unique_ptr<Session> session_;
  std::unique_ptr<Reconciler> reconciler_;
};

}  // namespace tailrace
