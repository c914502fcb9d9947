#pragma once

#include <span>
#include <vector>

#include "data/sort.h"

namespace tailrace {

// Rows in O(log n) runs, each in order of time and then of arrival. Runs merge like the digits of a binary counter, so
// a row is copied O(log n) times.
class SortedRuns {
 public:
  struct Run {
    Batch rows;
    size_t allocated;  // How many it had at first. A slice keeps the memory of them all.
  };

  // The time is never NULL.
  explicit SortedRuns(size_t time) : time_(time) {}

  // In order of arrival. Text is copied.
  void Add(Wave rows);
  // The front of each run, the oldest run first. At kNever that is all rows.
  Wave TakeBefore(int64_t time);

  // The oldest first. None is empty.
  const std::vector<Run>& Runs() const { return runs_; }
  size_t Rows() const;
  std::span<const int64_t> TimesOf(const Batch& batch) const {
    return {batch.columns[time_].Values<int64_t>(), batch.rows};
  }
  // How many rows of a sorted batch are before a time.
  size_t CountBefore(const Batch& sorted, int64_t time) const;
  // As one batch, by time and then as they are given.
  Batch InOrder(std::span<const Batch> parts) const;

 private:
  size_t time_;
  std::vector<Run> runs_;
};

}  // namespace tailrace
