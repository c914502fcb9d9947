#include "plan/match/match_reach.h"

#include <algorithm>

namespace tailrace {
namespace {

using RowFrom = MatchRow::From;

bool ReadsMatchNumber(const MatchValue& value) {
  return value.kind == MatchValue::Kind::kMatchNumber ||
         std::ranges::any_of(value.arguments, [](const MatchExpr& argument) {
           return std::ranges::any_of(argument.values, ReadsMatchNumber);
         });
}

Variables Others(Variables variables) {
  variables.flip();
  return variables;
}

bool AlwaysExists(const MatchNode& match, const MatchRow& row) {
  if (row.from == RowFrom::kCurrent) return true;
  if (match.rows == RowsPerMatch::kAllWithUnmatched || match.automaton->FewestRows(row.among) <= row.skip) return false;
  const bool sees_whole_match = match.rows == RowsPerMatch::kOne || (match.GivesAllRows() && row.final);
  return sees_whole_match || (row.skip == 0 && match.automaton->FewestRowsBefore(Others(row.among)) > 0);
}

}  // namespace

int64_t RowsReadBefore(const MatchNode& match) {
  const Automaton& automaton = *match.automaton;
  int64_t most = 0;
  const auto note = [&](const MatchRow& row, const Variables& among) {
    const int64_t skipped = row.from == RowFrom::kFirst ? row.skip : 0;
    if (-row.shift > most) most = std::max(most, -row.shift - skipped - automaton.FewestRowsBefore(among));
  };
  for (size_t variable = 0; variable < match.conditions.size(); ++variable) {
    Variables tested(match.conditions.size());
    tested[variable] = true;
    for (const MatchValue& value : match.conditions[variable].values) {
      note(value.row, value.row.from == RowFrom::kCurrent ? tested : value.row.among);
    }
  }
  for (const MatchValue& output : match.outputs) {
    if (output.kind != MatchValue::Kind::kClassifier) note(output.row, output.row.among);
  }
  return most;
}

int64_t RowsReadAfter(const MatchNode& match) {
  int64_t most = 0;
  for (const MatchValue& output : match.outputs) {
    const MatchRow& row = output.row;
    if (row.shift <= most || output.kind == MatchValue::Kind::kClassifier) continue;
    const int64_t after =
        match.rows == RowsPerMatch::kOneWithTimeouts ? 0 : match.automaton->FewestRowsAfter(row.among);
    most = std::max(most, row.shift - after - (row.from == RowFrom::kLast ? row.skip : 0));
  }
  return most;
}

bool TestsMatchNumber(const MatchNode& match) {
  return std::ranges::any_of(match.conditions, [](const MatchExpr& condition) {
    return std::ranges::any_of(condition.values, ReadsMatchNumber);
  });
}

bool CountsMatches(const MatchNode& match) {
  return TestsMatchNumber(match) || std::ranges::any_of(match.outputs, ReadsMatchNumber);
}

bool RemembersPartitions(const MatchNode& match) {
  return match.automaton->first != match.automaton->first_in_partition || CountsMatches(match) ||
         RowsReadBefore(match) > 0;
}

bool WaitsForNextRow(const MatchNode& match) {
  const auto reads_ahead = [](const MatchExpr& condition) {
    return std::ranges::any_of(condition.values, [](const MatchValue& value) { return value.row.shift > 0; });
  };
  const auto may_end = [](const Automaton::State& state) {
    return std::ranges::count(state.next, Automaton::kAcceptAtEnd) > 0;
  };
  return RowsReadAfter(match) > 0 || std::ranges::any_of(match.conditions, reads_ahead) ||
         std::ranges::any_of(match.automaton->states, may_end);
}

std::optional<int64_t> LagOfOutput(const MatchNode& match, const MatchValue& output) {
  if (output.kind == MatchValue::Kind::kMatchTime) return 0;
  const MatchRow& row = output.row;
  if (output.kind != MatchValue::Kind::kColumn || output.column != match.ordering.order[0].column || row.shift != 0 ||
      !AlwaysExists(match, row)) {
    return std::nullopt;
  }
  const bool is_last_row = match.rows == RowsPerMatch::kOne && row.from == RowFrom::kLast && row.skip == 0 &&
                           match.automaton->FewestRowsAfter(Others(row.among)) > 0;
  return is_last_row || match.GivesAllRows() ? 0 : match.within;
}

}  // namespace tailrace
