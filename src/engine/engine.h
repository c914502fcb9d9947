#pragma once

#include <functional>
#include <memory>

#include "engine/client.h"
#include "engine/runtime.h"
#include "sql/ast.h"

namespace tailrace {

struct Session;

// Runs the statements of a script, in order.
class Engine {
 public:
  Engine(const EngineOptions& options, FileSystem& files, Clock& clock, Client& client);
  ~Engine();

  // A query returns when its bounded input is drained; on other input it stays, and runs along with later statements.
  void Execute(const ast::Statement& statement);
  // What an error does to the transaction in progress. For one that Execute does not see, such as the parser's.
  void FailTransaction();
  // The script has ended: runs until all inputs have.
  void RunToEnd();
  // After an error or an interrupt too: writes what is buffered and says how many rows were rejected.
  void Shutdown();

  // The rest is for `tailrace test`.

  // While this is off, new streams and tables get no connector.
  void SetConnecting(bool connect);
  // Inserts CSV records, without a header, as if a connector had read them.
  void Feed(const ast::Name& name, std::string_view csv);
  // Runs a step in which only time has passed.
  void Tick();
  // Builds all operators anew from their saved state.
  void Restart();
  struct Look {
    Schema schema;
    Wave rows;     // All that a sink has written, or the contents of a table or a materialized view.
    bool changes;  // Whether rows can be retracted. For a sink, each then has its diff as its weight.
  };
  Look LookAt(const ast::Name& name);

 private:
  // Runs it as a statement: it commits unless a transaction is open, and if it throws, it changes nothing.
  void Transact(const std::function<void()>& action, bool ends_transaction = false);

  std::unique_ptr<Session> session_;
};

}  // namespace tailrace
