#pragma once

#include <vector>

#include "base/fifo.h"
#include "data/patched_value.h"
#include "operators/match/match_worker.h"

namespace tailrace {

// The search for matches in one partition, which only ever goes forward.
//
// An *attempt* starts at each row, and looks for the preferred match from there. Attempts whose threads are the same
// have the same future, and go on as one *cohort*. A row thus costs a step for each different cohort, not for each
// attempt, and conditions that ignore earlier rows leave only a few.
//
//   (A|B)* C   rows:     a      b        a          c
//              cohorts:  {0}    {0, 1}   {0, 1, 2}  all three match up to c
//
// Only the rows are saved. After a restore the attempts are made again, and get to where they were.
class Search final : public PatchedValue {
 public:
  explicit Search(const MatchLayout& layout) : partition_(layout) {}
  ~Search() override {
    if (spent_ != 0) Layout().crowding -= spent_;
  }

  // Rows are added in order, each after PassTime has been given its time.
  void Add(const int64_t* row, MatchWorker& worker);
  // No row before the watermark will come. It sets the output's stamp, if `stamps`.
  void PassTime(int64_t watermark, MatchWorker& worker, bool stamps);
  void Finish(MatchWorker& worker);

  void Prefetch() const {
    for (size_t at = 0; at < sizeof *this; at += 64) __builtin_prefetch(reinterpret_cast<const char*>(this) + at);
  }
  void PrefetchAttempts() const {
    if (!attempts_.Empty()) __builtin_prefetch(&attempts_[0]);
    __builtin_prefetch(cohorts_.data());
  }

  // Lets go of the rows that only settled starts needed.
  void Trim() { partition_.rows.DropBefore(front_ - Layout().rows_before); }

  // Whether all starts are settled.
  bool IsIdle() const { return front_ == partition_.rows.End(); }
  // For one that is, and may stay so for long.
  void Shrink();
  // The first time at which a watermark that passes it ends an attempt, or kNever.
  int64_t NextDeadline() const;
  // No match that is yet to be output has an earlier time: see LagOfOutput. kNever if only new rows can make one.
  // It is the same after a restore, since it decides in which step a window closes that reads the matches.
  int64_t EarliestOutputTime();

  void Save(ByteWriter& out) const override;
  void Restore(ByteReader& in) override;
  size_t CountBytes() const override { return sizeof *this + partition_.rows.CountBytes(); }
  void NoteChanges(size_t /*most_bytes*/) override { partition_.rows.NoteChanges(); }
  bool CanPatch() const override { return partition_.rows.CanPatch(); }
  void SavePatch(ByteWriter& out) const override;
  void ApplyPatch(ByteReader& in) override { Restore(in); }

 private:
  enum class Fate : uint8_t { kOpen, kMatched, kTimedOut, kOver };

  struct Attempt {
    int64_t end = kNoRow;  // Of its best match so far, unless its cohort has accepted after `since`.
    int64_t since = 0;
    int64_t deadline = kNever;  // The last time that one of its rows can have.
    int64_t next = kNoRow;      // The starts of its neighbours in its cohort.
    int64_t previous = kNoRow;
    Fate fate = Fate::kOpen;
  };

  struct Cohort {
    ThreadList threads;
    int64_t position;  // Of the row that it takes next.
    int64_t first;     // The starts of its members, which are a list in that order. kNoRow once there are none.
    int64_t last;
    int64_t end = kNoRow;           // Of the last match that it has accepted.
    int64_t earliest_end = kNever;  // No member's best match ends before that.
    int64_t waited_at = kNoRow;     // How many rows there were when it last needed more.
  };

  const MatchLayout& Layout() const { return partition_.layout; }
  Attempt& AttemptAt(int64_t start) { return attempts_[start - front_]; }
  int64_t NextToOpen() const { return front_ + static_cast<int64_t>(attempts_.Size()); }
  int64_t Deadline(int64_t start) const { return attempts_[start - front_].deadline; }
  int64_t BestEnd(const Cohort& cohort, int64_t start);
  void TightenEnds();
  bool MayOpen() const;
  bool MayStep(const Cohort& cohort) const;
  bool WaitsOnlyForTime(const Cohort& cohort) const;
  static bool CanAcceptAtEnd(const Cohort& cohort);

  void Advance(MatchWorker& worker);
  void Open(MatchWorker& worker);
  void Step(Cohort& cohort, const ThreadList& threads, MatchWorker& worker);
  void Expire(Cohort& cohort, int64_t time, MatchWorker& worker);
  int64_t TakeFirstMember(Cohort& cohort);
  void Decide(Cohort& cohort, bool timed_out, MatchWorker& worker);
  void DropCoveredThreads(MatchWorker& worker);
  bool MayRegroup(int64_t position) const;
  void Regroup(MatchWorker& worker);
  void Merge(Cohort& into, Cohort& from);
  int64_t Threads() const;
  void CheckBudget(MatchWorker& worker);

  // search_results.cc
  void Settle(MatchWorker& worker);
  // Gives the next start.
  int64_t Output(int64_t start, MatchWorker& worker);
  int64_t SkipTarget(const MatchOutput::Match& match, MatchWorker& worker) const;
  void SkipTo(int64_t start);

  PartitionRows partition_;
  int64_t front_ = 0;    // The first start that is not settled.
  int64_t covered_ = 0;  // The rows before it are in a match, as far as they are not settled.

  Fifo<Attempt> attempts_;  // From `front_` on. Later rows have none yet.
  std::vector<Cohort> cohorts_;
  int64_t last_waiting_ = kNoRow;  // Of the attempts that are decided and wait their turn: the last start,
  int64_t waiting_end_ = kNever;   // and the earliest end.
  int64_t spent_ = 0;              // Of the budget of all keys.
  bool restored_ = false;
};

}  // namespace tailrace
