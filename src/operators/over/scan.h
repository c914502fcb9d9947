#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fifo.h"
#include "data/patched_value.h"
#include "operators/over/results.h"
#include "operators/over/totals.h"

namespace tailrace {

// One pass over a partition, which can be paused, saved and taken up again. All three operators for window functions
// are made of it. Rows go in in order, and come out with their results once all that they look ahead to is in.
// The ends of a frame only move forward, so a row enters and leaves each accumulator once.
// State: the rows that wait or that a frame still covers, the values that lag and the like may yet pick, accumulators.
class OverScan final : public PatchedValue {
 public:
  // What is known of the rows that have not been appended.
  struct Horizon {
    bool ended = false;                // There are none.
    std::optional<int64_t> watermark;  // None is before this time.
  };

  explicit OverScan(const OverLayout& layout);

  // The record has to last until Detach, or as long as the scan.
  void Append(const Record& record);
  // Gives the rows that are complete, and forgets what the others do not need.
  void Drain(const Horizon& horizon, const OverSummary& summary, OverArguments& arguments, OverResults& results);
  // Copies the records that it still points to.
  void Detach();
  // Asks for the memory that is `depth` pointers away from the scan, of which there are kDepth levels.
  static constexpr size_t kDepth = 3;
  void Prefetch(size_t depth) const;

  // For a layout with a time, after Drain. The time of the first row that waits, or kNever.
  int64_t FirstWaiting() const;
  // If that row waits for the watermark, the time that this has to pass. Otherwise kNever.
  int64_t AwaitedTime() const { return awaited_; }
  // No row that has come out is later.
  int64_t LastReadyTime() const { return ready_time_; }

  // What does not matter to the results is left out, such as a row's position if nothing is ranked. So scans that
  // differ in their past, and will not in their future, tend to save the same bytes.
  void Save(ByteWriter& out) const override;
  void Restore(ByteReader& in) override;
  size_t CountBytes() const override;
  // A patch leaves out the rows and the candidates that were saved before.
  void NoteChanges(size_t most_bytes) override;
  bool CanPatch() const override { return saved_ != nullptr; }
  void SavePatch(ByteWriter& out) const override;
  void ApplyPatch(ByteReader& in) override;

 private:
  using Call = OverLayout::Call;

  struct Row {
    const Record* record = nullptr;
    int64_t group = 0;  // Peers have one number. They count from 1.
    std::unique_ptr<Record[]> owned;
  };
  // Positions, which count from 0. The end is not included, and is not before the beginning.
  struct Span {
    int64_t begin = 0;
    int64_t end = 0;
  };
  // What EXCLUDE leaves of a frame: the rows before those excluded, the current row, and the rows after.
  using Pieces = std::array<Span, 3>;
  struct Candidate {
    int64_t position = 0;
    std::string value;  // Packed.
  };
  // The state of one call.
  struct Lane {
    int64_t frame_begin = 0;
    int64_t frame_end = 0;
    Pieces accumulated;
    Fifo<Candidate> candidates;
    Fifo<int64_t> unbeaten;  // For min and max: the accumulated rows that are better than all later ones.

    size_t CandidatesBefore(int64_t position) const;
  };

  // How far it was when it was saved.
  struct Saved {
    int64_t first;
    int64_t end;
    int64_t groups;
  };

  int64_t End() const { return first_ + static_cast<int64_t>(rows_.Size()); }
  const Row& At(int64_t position) const { return rows_[position - first_]; }
  int64_t TimeAt(int64_t position) const { return layout_.format.Integer(*At(position).record, *layout_.time); }

  // scan.cc: finding the frames of the current row.
  bool Locate(const Horizon& horizon);
  bool LocateFrame(const Call& call, Lane& lane, const Horizon& horizon, int64_t& ready_time);
  void MoveToBound(const Call& call, bool is_end, int64_t& cursor) const;
  Pieces PiecesOf(const Call& call, const Lane& lane) const;

  // scan_functions.cc: its results.
  void Evaluate(const OverSummary& summary, bool follows, OverArguments& arguments, OverResults& results);
  void Rank(const Call& call, int64_t size, Column& result, size_t row) const;
  std::optional<std::string_view> Neighbour(const Call& call, const Lane& lane) const;
  std::optional<std::string_view> Pick(const Call& call, const Lane& lane) const;
  void Aggregate(size_t index, bool follows, OverArguments& arguments, OverResults& results);
  void Extreme(size_t index, OverArguments& arguments, Column& result, size_t row);

  // scan_memory.cc: what is kept.
  void Forget(bool peers_may_come);
  int64_t FirstNeededRow(const Call& call, const Lane& lane) const;
  void ForgetCandidates(const Call& call, Lane& lane) const;
  int64_t FirstExcluded(const Call& call) const;
  // The rows before `from` are left out.
  void SaveFrom(int64_t from, bool is_patch, ByteWriter& out) const;
  void RestoreRest(bool is_patch, ByteReader& in);

  const OverLayout& layout_;
  Fifo<Row> rows_;
  int64_t first_ = 0;    // The position of rows_[0].
  int64_t current_ = 0;  // That of the first row that has not come out.
  int64_t groups_ = 0;
  int64_t current_group_ = 0;
  Span peers_;  // The rows of that group, as far as they are here.
  std::vector<Lane> lanes_;
  Payload running_;
  Payload sliding_;  // Not saved: the rows that it covers are.
  int64_t ready_time_ = kDawn;
  int64_t awaited_ = kNever;
  std::unique_ptr<Saved> saved_;
};

}  // namespace tailrace
