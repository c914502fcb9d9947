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

  struct Condition {
    std::optional<RowEvaluator> rest;
    RowEvaluator all;
    std::vector<std::optional<size_t>> registers;  // By value.
  };

  // If the row fits, `thread` is then what the thread has become.
  Answer Take(const int64_t*& thread, PartitionRows& partition, int64_t position);
  const int64_t* WithRow(const int64_t* thread, size_t variable, const PartitionRows& partition, int64_t position);
  Answer Test(const int64_t* thread, size_t variable, RowEvaluator& evaluator, const PartitionRows& partition,
              int64_t position);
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
};

}  // namespace tailrace
