#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sql/row_pattern.h"

namespace tailrace {

// A set of pattern variables, by their numbers.
using Variables = std::vector<bool>;

// A row pattern as a graph in which each state takes one row. Counts are written out, and whatever takes no row is
// resolved, so a state simply lists the states that may follow it, the preferred one first.
//
//   A+ B?      first: A      A: A, B, accept      B: accept
struct Automaton {
  using StateId = uint32_t;
  using States = std::vector<StateId>;
  // These two take no row. No list goes on after kAccept, since nothing less preferred could win.
  static constexpr StateId kAccept = 0;
  static constexpr StateId kAcceptAtEnd = 1;  // If the partition has no more rows.
  static constexpr StateId kFirstRowState = 2;
  static constexpr size_t kMaxStates = 100'000;

  struct State {
    size_t variable = 0;
    bool excluded = false;
    States next;
  };

  // Throws if it would be too large.
  Automaton(const RowPattern& pattern, std::vector<std::string> names);

  const States& First(bool starts_partition) const { return starts_partition ? first_in_partition : first; }
  Variables AllVariables() const { return Variables(variables.size(), true); }
  // These hold for every match, whatever the conditions are.
  int64_t FewestRows(const Variables& of) const;
  int64_t FewestRowsBefore(const Variables& row_of) const;
  int64_t FewestRowsAfter(const Variables& row_of) const;

  std::vector<std::string> variables;
  std::string text;
  std::vector<State> states;
  States first;
  States first_in_partition;
  bool has_loop = false;
};

}  // namespace tailrace
