#pragma once

#include <optional>
#include <vector>

#include "operators/match/first_of_kind.h"
#include "operators/match/partition_rows.h"
#include "operators/match/tally.h"
#include "operators/match/thread_list.h"

namespace tailrace {

class MatchOutput;

// Takes threads over one row, as in Pike's machine. It is for one worker.
class Stepper {
 public:
  enum class Outcome : uint8_t {
    kGoesOn,    // With the threads that are left, if any.
    kAccepted,  // A match ends with this row. The threads that are left are preferred to it.
    kWaits,     // For a row that NEXT reads.
  };

  Stepper(const MatchLayout& layout, MatchOutput& output);

  // The threads with which an attempt begins, less the acceptance of an empty match.
  const ThreadList& First(int64_t position) const { return position == 0 ? first_in_partition_ : first_; }
  // Throws if the new threads exceed the budget.
  Outcome Step(const ThreadList& threads, PartitionRows& partition, int64_t position);

  // The results of the last step: the new threads, and for each, and last for an acceptance, the one that it came from.
  ThreadList& Next() { return next_; }
  const std::vector<uint32_t>& Origins() const { return origins_; }

 private:
  enum class Answer : uint8_t { kNo, kYes, kNotYet };

  // A value that a condition reads.
  struct Operand {
    const MatchValue* value;
    ValueSlot slot;
    std::optional<size_t> in_register;
    size_t word = 0;  // Of that, with the row or the variable.
  };
  struct Test {
    RowEvaluator evaluator;
    std::vector<Operand> cells;  // Columns of rows of the match, which is what most operands are.
    std::vector<Operand> others;
  };
  // By Verdict.
  struct Condition {
    Test rest;
    Test all;
  };

  Test MakeTest(const Expr& expr, const MatchExpr& written) const;
  // If the row fits, `thread` is then what the thread has become.
  Answer Take(const int64_t*& thread, PartitionRows& partition, int64_t position);
  const int64_t* WithRow(const int64_t* thread, size_t variable, const PartitionRows& partition, int64_t position);
  Answer Run(Test& test, const int64_t* thread, const PartitionRows& partition, int64_t position);
  // False if its row has not come yet.
  bool Load(const Operand& operand, const int64_t* thread, const PartitionRows& partition, int64_t position);
  void AddNext(const int64_t* thread, Automaton::StateId state, size_t origin);

  const MatchLayout& layout_;
  MatchOutput& output_;
  std::vector<Condition> conditions_;          // By variable.
  std::vector<std::optional<Tally>> tallies_;  // By register.
  std::vector<Column> totals_;                 // Likewise.
  ThreadList first_;
  ThreadList first_in_partition_;
  ThreadList candidate_;
  ThreadList next_;
  std::vector<uint32_t> origins_;
  FirstOfKind distinct_;
  std::vector<uint64_t> last_steps_;  // By state: the step that last made a thread in it.
  uint64_t steps_ = 0;
};

}  // namespace tailrace
