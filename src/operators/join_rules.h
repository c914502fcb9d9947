#pragma once

#include <span>

#include "operators/join_side.h"

// What the kinds of join mean, for the operators that run them.
namespace tailrace {

// Whether a side also gives rows on their own, according to whether they have a match.
inline bool IsPreserved(const JoinNode& join, size_t side) {
  return side == kLeftSide ? join.kind != JoinNode::Kind::kInner : join.kind == JoinNode::Kind::kFull;
}

inline bool GivesAlone(const JoinNode& join, bool matched) {
  return join.kind == JoinNode::Kind::kMark || matched == (join.kind == JoinNode::Kind::kSemi);
}

// If nothing is ever taken back, a match is all that a semi, anti or mark join has to learn of a left row.
inline bool EndsAtMatch(const Plan& join) { return !join.As<JoinNode>()->GivesRight() && join.append_only; }

// What the condition's errors are about.
Plan PairsOf(const Plan& join);

Progress JoinProgress(const Plan& join, std::span<const JoinSide, 2> sides, const Progress& left,
                      const Progress& right);

}  // namespace tailrace
