#include "operators/match/way_counts.h"

namespace tailrace {

WayCounts::WayCounts(const Automaton& automaton, bool partial) : automaton_(automaton), by_length_(1) {
  const auto ends_way = [&](Automaton::StateId next) { return (next >= Automaton::kFirstRowState) == partial; };
  for (const Automaton::State& state : automaton.states)
    by_length_[0].push_back(std::ranges::any_of(state.next, ends_way) ? 1 : 0);
}

uint8_t WayCounts::Sum(const Counts& counts, const Automaton::States& states) {
  size_t ways = 0;
  for (const Automaton::StateId state : states) ways += counts[state];
  return static_cast<uint8_t>(std::min<size_t>(ways, 2));
}

bool WayCounts::FindOnlyWay(const Automaton::States& first, std::span<Automaton::StateId> way) {
  constexpr size_t kMaxCounts = 1 << 16;
  while (by_length_.size() < way.size() && !is_steady_) {
    if (by_length_.size() * automaton_.states.size() > kMaxCounts) return false;
    Counts longer;
    for (const Automaton::State& state : automaton_.states) longer.push_back(Sum(by_length_.back(), state.next));
    is_steady_ = longer == by_length_.back();
    by_length_.push_back(std::move(longer));
  }
  if (Sum(OfLength(way.size()), first) != 1) return false;
  const Automaton::States* choices = &first;
  for (size_t i = 0; i < way.size(); ++i) {
    const Counts& counts = OfLength(way.size() - i);
    way[i] = *std::ranges::find_if(*choices, [&](Automaton::StateId state) { return counts[state] > 0; });
    choices = &automaton_.states[way[i]].next;
  }
  return true;
}

}  // namespace tailrace
