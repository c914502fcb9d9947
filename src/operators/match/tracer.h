#pragma once

#include <span>
#include <vector>

#include "operators/match/stepper.h"
#include "operators/match/way_counts.h"

namespace tailrace {

// Finds the state of each row of a match whose bounds are known, by running that one attempt again. The search can thus
// do without histories, and treat attempts as one that differ only in those. It is for one worker.
class Tracer {
 public:
  Tracer(const MatchLayout& layout, Stepper& stepper)
      : automaton_(layout.automaton),
        whole_ways_(automaton_, /*partial=*/false),
        partial_ways_(automaton_, /*partial=*/true),
        stepper_(stepper),
        threads_(layout.threads) {}

  // Of the preferred match, or else of the preferred partial match. It is valid until the next call.
  std::span<const Automaton::StateId> Trace(PartitionRows& partition, int64_t start, int64_t end, bool is_partial);

 private:
  // Rows of one state. Threads share the runs that they have in common.
  struct Run {
    size_t before;
    int64_t start;
    Automaton::StateId state;
  };

  void Follow(const ThreadList& threads, int64_t position);

  const Automaton& automaton_;
  WayCounts whole_ways_;
  WayCounts partial_ways_;
  Stepper& stepper_;
  ThreadList threads_;
  std::vector<Run> runs_;
  std::vector<size_t> last_runs_;  // By thread, and then of an acceptance.
  std::vector<size_t> next_runs_;
  Automaton::States states_;
};

}  // namespace tailrace
