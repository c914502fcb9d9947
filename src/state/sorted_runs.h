#pragma once

#include <span>
#include <vector>

#include "base/calendar.h"
#include "data/sort.h"
#include "state/batch_log.h"

namespace tailrace {

// Rows in O(log n) runs, each in order of time and then of arrival. Runs merge like the digits of a binary counter, so
// a row is copied O(log n) times. It is saved only once, though: runs that are saved do not merge with others, and what
// is saved is a log of the rows as they came, with the time before which they have left.
class SortedRuns {
 public:
  struct Run {
    Batch rows;
    size_t allocated;  // How many it had at first. A slice keeps the memory of them all.
    size_t unsaved;    // So many at its end. These runs come after those that have none.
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

  // As in Container. Its parts have the group 0.
  size_t CountBytes() const;
  void SaveHead(ByteWriter& out) const { out.Put(taken_before_); }
  void RestoreHead(ByteReader& in) { taken_before_ = in.Get<int64_t>(); }
  void Load(const SavedParts& saved);
  void Track(DeltaSink& sink);
  size_t CountUnsaved() const;
  void Flush(size_t most);

 private:
  Batch Merged(std::span<const Batch> rows) const;
  void MergeSaved();
  void SaveAgain();

  size_t time_;
  std::vector<Run> runs_;
  BatchLog log_{0};
  int64_t taken_before_ = kDawn;
};

}  // namespace tailrace
