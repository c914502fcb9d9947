#pragma once

#include <map>
#include <string>

#include "base/disk.h"
#include "connectors/connector.h"
#include "engine/agenda.h"
#include "operators/operator.h"
#include "state/spill/spiller.h"

namespace tailrace {

enum class OnError : uint8_t { kFail, kSkip };

struct EngineOptions {
  size_t threads = 1;
  size_t batch_rows = 65536;        // The most rows that a step takes from one source.
  std::optional<OnError> on_error;  // For the streams that do not say.

  enum class Mode : uint8_t {
    kRun,
    kCheck,  // Statements are bound and planned, but nothing runs.
    kTest,   // Sinks are memory, a query ends with its statement, and even tiny steps use all threads.
  };
  Mode mode = Mode::kRun;
  // Throws away the operators that took part in a step, and builds them again from their saved state.
  bool restart_every_step = false;
  // Operators keep the state that they could free. No result may change.
  bool keep_state = false;
  SpillOptions spill;
  // Statements follow an error or an interrupt, so neither may cut a step short: see Dataflow::Contain.
  bool outlives_errors = false;
  // A query that does not end runs until it is interrupted, instead of along with the later statements.
  bool interactive = false;
  // Who has standard input, if not the statements.
  std::string stdin_reader;
};

class RejectedLog;

// What the parts of one engine share.
struct Runtime {
  EngineOptions options;
  World world;
  Disk& disk;
  RejectedLog& rejected;
  Spiller spiller{options.spill, world.workers};

  WorkLimits work_limits;        // For the dataflows that start from now on.
  bool adaptive_filters = true;  // Likewise.
  Agenda agenda;
  std::map<int64_t, Dataflow*> unreleased;  // By number: the queries to release before the engine next sleeps.
  size_t rows_churned = 0;  // Stored rows that were read or written since free memory was last returned.
  int64_t step = 0;         // The number of the step in progress, or else of the last one.
  int64_t now = 0;          // The clock's reading for that step. It never goes back.
};

}  // namespace tailrace
