#include "functions/window_grid.h"

#include <algorithm>

#include "base/calendar.h"

namespace tailrace {
namespace {

bool IsFinite(int64_t watermark) { return watermark != kDawn && watermark != kNever; }

}  // namespace

// Windows that fit in an hour do not notice when the clocks change by one: a repeated hour has windows of its own.
int64_t WindowGrid::ZoneOffset(int64_t time) const {
  const bool within_hour = !in_months && size <= kHour && kHour % (cumulative ? size : slide) == 0;
  return within_hour ? FloorMod(zone.OffsetAt(time), kHour) : zone.OffsetAt(time);
}

int64_t WindowGrid::WallClock(int64_t time) const {
  if (zone.IsUtc()) return time;
  const int64_t change = zone.LastTransition(time);
  const int64_t highest_before = change == kDawn ? kDawn : change - 1 + ZoneOffset(change - 1);
  return std::max(time + ZoneOffset(time), highest_before);
}

int64_t WindowGrid::Reading(int64_t time) const {
  const int64_t local = WallClock(time) - offset;
  return in_months ? MonthsSince1970(DateOf(local)) : local;
}

int64_t WindowGrid::TimeOf(int64_t reading) const {
  const int64_t local = (in_months ? Midnight(FirstOfMonth(reading)) : reading) + offset;
  if (zone.IsUtc()) return local;
  const int64_t before = local - ZoneOffset(local - kDay);
  const int64_t after = local - ZoneOffset(local + kDay);
  int64_t low = std::min(before, after);
  for (int64_t high = std::max(before, after); low < high;) {
    const int64_t middle = low + (high - low) / 2;
    if (WallClock(middle) >= local) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

int64_t WindowGrid::StartReading(int64_t window) const {
  return cumulative ? FloorDiv(window, MostWindowsPerRow()) * size : window * slide;
}

int64_t WindowGrid::EndReading(int64_t window) const {
  return StartReading(window) +
         (cumulative ? std::min((FloorMod(window, MostWindowsPerRow()) + 1) * slide, size) : size);
}

WindowGrid::Slice WindowGrid::SliceAt(int64_t time) const {
  const int64_t reading = Reading(time);
  int64_t first = FloorDiv(reading - size, slide) + 1;
  int64_t last = FloorDiv(reading, slide);
  if (cumulative) {
    const int64_t period = FloorDiv(reading, size);
    first = period * MostWindowsPerRow() + FloorMod(reading, size) / slide;
    last = (period + 1) * MostWindowsPerRow() - 1;
  }
  return {first, last, TimeOf(std::max(StartReading(last), EndReading(first - 1))),
          TimeOf(std::min(StartReading(last + 1), EndReading(first)))};
}

bool WindowGrid::Coincides(int64_t window) const {
  return !zone.IsUtc() && Overlaps() && End(window) == End(window + 1) && Start(window) == Start(window + 1);
}

int64_t WindowGrid::FirstOpen(int64_t watermark) const {
  return IsFinite(watermark) ? SliceAt(watermark).first : watermark;
}

int64_t WindowGrid::StartWatermark(int64_t watermark) const {
  return IsFinite(watermark) ? Start(FirstOpen(watermark)) : watermark;
}

int64_t WindowGrid::EndWatermark(int64_t watermark) const {
  return IsFinite(watermark) ? End(FirstOpen(watermark)) : watermark;
}

}  // namespace tailrace
