#pragma once

#include <vector>

#include "operators/rules/event_history.h"

namespace tailrace {

// The ticks of one definition's timer.
// State: the time up to which it has ticked.
class RuleTicker {
 public:
  // The histories are still empty.
  RuleTicker(const RuleDefinition& definition, const Histories& histories, StateStore& state);

  // `start` is the time of the first event. kNever if there is no further tick.
  int64_t Next(int64_t start) const { return FirstFrom(std::max(start, passed_)); }
  // At most `count` of the next ticks, before `end`.
  std::vector<int64_t> Upcoming(int64_t start, int64_t end, size_t count) const;
  void PassThrough(int64_t time) { passed_ = std::max(passed_, time + 1); }
  // No tick up to this time can give anything, if the rules give no event before `next_event`.
  int64_t SilentThrough(int64_t next_event) const;

 private:
  int64_t FirstFrom(int64_t time) const;

  const RuleDefinition& definition_;
  const Histories& histories_;
  int64_t& passed_;
  bool needs_events_;  // Without any, a tick gives nothing.
};

}  // namespace tailrace
