#pragma once

#include <optional>

#include "plan/match/match_node.h"

// How far a pattern reaches beyond its matches. The planner, EXPLAIN and the operator all ask here.
namespace tailrace {

// How many rows before the start of a match PREV can read.
int64_t RowsReadBefore(const MatchNode& match);
// How many rows after the end of a match NEXT can read in a measure.
int64_t RowsReadAfter(const MatchNode& match);

bool TestsMatchNumber(const MatchNode& match);
bool CountsMatches(const MatchNode& match);
// Whether a partition has to be remembered while none of its rows can become part of a match.
bool RemembersPartitions(const MatchNode& match);
// Whether it can take a later row of the partition, however late that is, to settle a match.
bool WaitsForNextRow(const MatchNode& match);

// If an output is always a time of the first column of the order: by how much its watermark trails the node's. That is
// the time of a match's last row, or with ALL ROWS PER MATCH of its first.
std::optional<int64_t> LagOfOutput(const MatchNode& match, const MatchValue& output);

}  // namespace tailrace
