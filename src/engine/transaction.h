#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "engine/scheduler.h"
#include "engine/table.h"

namespace tailrace {

// The writes that have not entered a step. Outside BEGIN and COMMIT, those of one statement.
class Transaction {
 public:
  enum class State : uint8_t { kImplicit, kOpen, kFailed };

  // Before the table is written to.
  void Enlist(const std::shared_ptr<Table>& table);
  // Whole rows of the stream, which have been checked.
  void Hold(const std::shared_ptr<Feed>& feed, const Wave& rows);

  // Whether a table has changes that are not committed.
  bool HasWritten() const;
  // For what has to count if and only if the writes do. It runs in their step, if there is one.
  void OnCommit(std::function<void()> action) { on_commit_.push_back(std::move(action)); }
  // Runs one step with all of them.
  void Commit(Scheduler& scheduler, Keeper* keeper);
  void Rollback();

  State state = State::kImplicit;

 private:
  std::vector<std::shared_ptr<Table>> tables_;
  std::vector<std::pair<std::shared_ptr<Feed>, Wave>> inserts_;
  std::vector<std::function<void()>> on_commit_;
};

}  // namespace tailrace
