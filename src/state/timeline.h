#pragma once

#include <deque>

#include "base/calendar.h"
#include "state/sorted_runs.h"
#include "state/state_store.h"

namespace tailrace {

// The rows of a stream by *rank*: their place in order of time and then of arrival. A window is a range of ranks, so
// any number of them can read one timeline. The rows behind the watermark are *settled*: their ranks are final. A new
// row can still go in among the others.
class Timeline final : public Container {
 public:
  explicit Timeline(size_t time) : unsettled_(time) {}

  // Once in each step, before the readers. It first frees the rows that none of them has held since the last time.
  void Append(Wave rows, int64_t watermark);
  // The rows from this rank on are needed in the next step.
  void Hold(int64_t rank) { held_ = std::min(held_, rank); }

  // With those that were freed.
  int64_t Count() const { return count_; }
  // The rank at which a new reader starts: after the rows that came before its time.
  int64_t Entrance() const { return steps_ <= 1 ? 0 : count_; }
  // The number of rows before a time. Freed rows count as before any.
  int64_t RankOf(int64_t time) const;
  int64_t TimeAt(int64_t rank) const;
  // There is at least one.
  Batch Read(int64_t from, int64_t to) const;

  // The rows of the last Append, in order.
  const Batch& Fresh() const { return fresh_; }
  // How many of those went in before the row that had the rank before this one.
  size_t FreshBefore(int64_t former_rank) const;

  size_t CountEntries() const override { return count_ - FirstKept(); }
  size_t CountBytes() const override;
  // The head is the first rank, the counts and the head of the runs. The entries are three logs of batches: the rows
  // that are not settled (group 0), those that are (1), and the fresh ones (2).
  void SaveHead(ByteWriter& out) const override;
  void RestoreHead(ByteReader& in) override;
  void Load(const SavedParts& saved, Parallel& workers) override;
  void Track(DeltaSink& sink) override;
  size_t CountUnsaved() const override;
  void Flush(size_t most, Parallel& workers) override;

 private:
  struct Chunk {
    int64_t first;
    Batch rows;

    int64_t End() const { return first + static_cast<int64_t>(rows.rows); }
  };

  int64_t FirstKept() const { return settled_.empty() ? settled_count_ : settled_.front().first; }
  std::deque<Chunk>::const_iterator ChunkOf(int64_t rank) const;
  void Settle(Batch rows);
  // For a rank that is not settled, or the end: how many rows of each run are before it.
  std::vector<size_t> CutRuns(int64_t rank) const;

  std::deque<Chunk> settled_;
  SortedRuns unsettled_;
  Batch fresh_;
  int64_t settled_count_ = 0;
  int64_t count_ = 0;
  int64_t held_ = 0;
  int64_t steps_ = 0;

  BatchLog settled_log_{1};
  BatchLog fresh_log_{2};     // A reader in a younger dataflow may have yet to see those.
  int64_t saved_before_ = 0;  // A rank.
};

}  // namespace tailrace
