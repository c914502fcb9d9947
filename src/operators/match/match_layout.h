#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "operators/match/thread_layout.h"
#include "plan/plan.h"
#include "state/row_format.h"
#include "state/row_queue.h"

namespace tailrace {

// What is known of a condition on a row, whatever came before in the match. A row has a flag with one for each
// variable.
enum class Verdict : uint8_t {
  kRestDecides,  // What concerns the row alone is true.
  kAllDecides,   // That part failed, and the condition as it is written tells whether this matters.
  kFalse,
  kTrue,
};

// What all partitions of a MATCH_RECOGNIZE have in common.
struct MatchLayout {
  struct Variable {
    ExprPtr of_row;         // The conjuncts that read only the tested row, over the input. Null if there are none.
    ExprPtr rest;           // The others, over the condition's values. Likewise.
    bool is_fixed = true;   // It is the same in any match, so a row is tested once.
    bool sees_own = false;  // It reads a register that its own row changes.
    std::vector<size_t> registers;  // Those that its rows change.
  };

  MatchLayout(const Plan& match, int64_t budget);

  // Rows for a RowQueue, with the verdicts that can be reached a column at a time.
  std::vector<int64_t> Pack(const Batch& batch) const;
  // Whether it would leave no trace in a partition that has no rows.
  bool IsIrrelevant(int64_t* packed) const;
  // Two more flags of a row.
  size_t RejectedFlag() const { return variables.size(); }
  size_t EmittedFlag() const { return variables.size() + 1; }

  PlanPtr plan;
  const MatchNode& node;
  const Automaton& automaton;
  std::vector<std::string> names;  // Of the input's columns.
  ColumnList stored;
  CellFormat cells;
  RowFormat keys;
  ThreadLayout threads;
  std::vector<Variable> variables;
  std::vector<MatchValue> outputs;  // With the keys in front.

  int64_t most_threads;  // Of one key.
  int64_t rows_before;
  int64_t rows_after;
  bool remembers_partitions;
  bool tests_match_number;
  bool front_covers;  // A match of the first open attempt would skip all later ones, and it has as much time as they.
  bool in_order;      // A match waits until all earlier starts are settled.
  // The threads of all keys, less the few that any key may have.
  mutable std::atomic<int64_t> crowding = 0;

 private:
  Variable Split(size_t variable) const;

  std::optional<std::vector<size_t>> first_variables_;  // Absent if even a row that fits none of them matters.
};

}  // namespace tailrace
