#include "operators/match/tracer.h"

#include <algorithm>

namespace tailrace {

Tracer::Tracer(const MatchLayout& layout, Stepper& stepper)
    : automaton_(layout.automaton), stepper_(stepper), threads_(layout.threads) {
  std::vector<uint8_t>& at_once = ways_.emplace_back(automaton_.states.size());
  at_once[Automaton::kAccept] = at_once[Automaton::kAcceptAtEnd] = 1;
}

uint8_t Tracer::CountWays(const Automaton::States& states, size_t rows) const {
  size_t ways = 0;
  for (const Automaton::StateId state : states) ways += ways_[rows][state];
  return static_cast<uint8_t>(std::min<size_t>(ways, 2));
}

bool Tracer::TraceByLength(int64_t start) {
  constexpr size_t kMaxTableSize = 1 << 16;
  if (states_.size() * automaton_.states.size() > kMaxTableSize) return false;
  while (ways_.size() <= states_.size()) {
    std::vector<uint8_t> longer;
    for (const Automaton::State& state : automaton_.states) longer.push_back(CountWays(state.next, ways_.size() - 1));
    ways_.push_back(std::move(longer));
  }
  const Automaton::States* choices = &automaton_.First(start == 0);
  if (CountWays(*choices, states_.size()) != 1) return false;
  for (size_t i = 0; i < states_.size(); ++i) {
    const std::vector<uint8_t>& ways = ways_[states_.size() - i];
    states_[i] = *std::ranges::find_if(*choices, [&](Automaton::StateId state) { return ways[state] > 0; });
    choices = &automaton_.states[states_[i]].next;
  }
  return true;
}

std::span<const Automaton::StateId> Tracer::Trace(PartitionRows& partition, int64_t start, int64_t end,
                                                  bool is_partial) {
  states_.resize(end - start);
  if (start == end || (!is_partial && TraceByLength(start))) return states_;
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
