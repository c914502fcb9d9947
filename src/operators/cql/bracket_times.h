#pragma once

#include <algorithm>

#include "operators/operator.h"

namespace tailrace {

// An integer time needs room on both sides for a window's size and slide. Timestamps always have that.
inline void CheckTimeHasRoom(int64_t time) {
  constexpr int64_t kFarthest = 8'000'000'000'000'000'000;
  if (time >= -kFarthest && time <= kFarthest) return;
  throw Error(sqlstate::kOutOfRange, "the event time {} is out of range for a window in brackets", time)
      .WithHint("It must be between -8e18 and 8e18. Subtract a constant in a computed column.");
}

// When rows enter and leave a bracket. For one in time, positions are times. For one in rows they are ranks: a row
// enters or leaves as the row of that rank arrives.
class BracketTimes {
 public:
  explicit BracketTimes(const Bracket& bracket) : bracket_(bracket), slide_(bracket.slide.value_or(1)) {}

  int64_t Entry(int64_t position) const { return bracket_.slide ? NextChange(position) : position; }
  // kNever if rows stay.
  int64_t Exit(int64_t position) const { return bracket_.size ? Entry(Sum(position, *bracket_.size)) : kNever; }

  // The positions before this have entered once all changes up to `now` are made.
  int64_t EnteredBy(int64_t now) const {
    const int64_t next = bracket_.slide && !bracket_.in_rows ? now : Sum(now, 1);
    return Sum(next, -FloorMod(next, slide_));
  }
  // And those before this have left.
  int64_t LeftBy(int64_t now) const { return bracket_.size ? Sum(EnteredBy(now), -*bracket_.size) : kDawn; }

  // For a bracket in time: up to which instant it makes its changes. One with a slide takes one more at the end.
  int64_t Reach(const Progress& clock, bool by_instant) const {
    if (!clock.ended) return by_instant ? ShiftWatermark(clock.instant, -1) : clock.newest;
    return bracket_.slide && !bracket_.in_rows && clock.newest != kDawn ? Entry(clock.newest) : clock.newest;
  }

 private:
  static int64_t Sum(int64_t a, int64_t b) {
    int64_t sum = 0;
    return !__builtin_add_overflow(a, b, &sum) ? sum : b < 0 ? kDawn : kNever;
  }
  int64_t NextChange(int64_t position) const {
    return Sum(position, slide_ - FloorMod(position, slide_) - (bracket_.in_rows ? 1 : 0));
  }

  Bracket bracket_;
  int64_t slide_;
};

}  // namespace tailrace
