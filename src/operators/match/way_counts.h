#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "plan/match/automaton.h"

namespace tailrace {

// Counts the ways through an automaton by their length, whatever the conditions are. Most matches have a length that
// only one way has, and then no condition needs testing to learn their variables.
class WayCounts {
 public:
  // A partial way ends where another row could follow, and any other where the pattern can accept.
  WayCounts(const Automaton& automaton, bool partial);

  // Fills `way`, which has the length, unless there are several or that would take long to tell.
  bool FindOnlyWay(const Automaton::States& first, std::span<Automaton::StateId> way);

 private:
  // By state: the ways of so many rows that start with it. 2 stands for more as well.
  using Counts = std::vector<uint8_t>;

  static uint8_t Sum(const Counts& counts, const Automaton::States& states);
  const Counts& OfLength(size_t rows) const { return by_length_[std::min(rows, by_length_.size()) - 1]; }

  const Automaton& automaton_;
  std::vector<Counts> by_length_;  // From 1.
  bool is_steady_ = false;         // Longer ways have the same counts as the last.
};

}  // namespace tailrace
