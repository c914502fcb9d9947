#include "operators/match/tracer.h"

namespace tailrace {

std::span<const Automaton::StateId> Tracer::Trace(PartitionRows& partition, int64_t start, int64_t end,
                                                  bool is_partial) {
  states_.resize(end - start);
  WayCounts& ways = is_partial ? partial_ways_ : whole_ways_;
  if (start == end || ways.FindOnlyWay(automaton_.First(start == 0), states_)) return states_;
  runs_.assign(1, {0, start, Automaton::kAccept});
  last_runs_.assign(stepper_.First(start).Size(), 0);
  for (int64_t position = start; position < end; ++position) {
    const ThreadList& threads = position == start ? stepper_.First(start) : threads_;
    stepper_.Step(threads, partition, position);
    Follow(threads, position);
    threads_.Swap(stepper_.Next());
  }

  const bool is_at_end = partition.ended && end == partition.rows.End();
  size_t chosen = 0;
  for (; chosen < threads_.Size(); ++chosen) {
    if (threads_.State(chosen) == Automaton::kAcceptAtEnd ? !is_partial && is_at_end : is_partial) break;
  }
  for (size_t run = last_runs_[chosen]; run != 0; run = runs_[run].before) {
    for (; end > runs_[run].start; --end) states_[end - 1 - start] = runs_[run].state;
  }
  return states_;
}

void Tracer::Follow(const ThreadList& threads, int64_t position) {
  next_runs_.clear();
  const std::vector<uint32_t>& origins = stepper_.Origins();
  for (size_t i = 0; i < origins.size(); ++i) {
    size_t run = last_runs_[origins[i]];
    if (i > 0 && origins[i] == origins[i - 1]) {
      run = next_runs_.back();
    } else if (runs_[run].state != threads.State(origins[i])) {
      runs_.push_back({run, position, threads.State(origins[i])});
      run = runs_.size() - 1;
    }
    next_runs_.push_back(run);
  }
  last_runs_.swap(next_runs_);
}

}  // namespace tailrace
