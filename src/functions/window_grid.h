#pragma once

#include <cstdint>

#include "base/time_zone.h"

namespace tailrace {

// Windows at fixed places in time, numbered in the order of their ends. TUMBLE is a HOP whose slide is its size.
//
// The lengths are measured on a clock that never runs backwards: UTC, or the wall clock of a zone, which waits out
// a repeated hour, or a count of calendar months.
struct WindowGrid {
  // A stretch of time in which every row belongs to the same windows.
  struct Slice {
    int64_t first;  // The first window that has not ended, and
    int64_t last;   // the last that has begun. Between two windows, last < first.
    int64_t from;
    int64_t to;

    bool Holds(int64_t time) const { return from <= time && time < to; }
  };

  bool cumulative = false;  // Windows share their start and grow by `slide` until they reach `size`.
  bool in_months = false;   // Of `slide` and `size`; otherwise they are microseconds.
  int64_t slide = 1;
  int64_t size = 1;
  int64_t offset = 0;
  TimeZone zone;

  bool Overlaps() const { return size > slide; }
  int64_t MostWindowsPerRow() const { return (size + slide - 1) / slide; }

  Slice SliceAt(int64_t time) const;
  int64_t Start(int64_t window) const { return TimeOf(StartReading(window)); }
  int64_t End(int64_t window) const { return TimeOf(EndReading(window)); }
  // Whether a skipped hour has given this window the bounds of the next one, which then stands for both.
  bool Coincides(int64_t window) const;

  // The first window that `watermark` has not closed. This and the next two pass kDawn and kNever through.
  int64_t FirstOpen(int64_t watermark) const;
  int64_t StartWatermark(int64_t watermark) const;
  int64_t EndWatermark(int64_t watermark) const;

 private:
  int64_t StartReading(int64_t window) const;
  int64_t EndReading(int64_t window) const;
  int64_t ZoneOffset(int64_t time) const;
  int64_t WallClock(int64_t time) const;
  int64_t Reading(int64_t time) const;
  // The first time at which the clock has reached `reading`.
  int64_t TimeOf(int64_t reading) const;
};

}  // namespace tailrace
