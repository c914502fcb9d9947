#pragma once

#include <deque>
#include <set>

#include "engine/chunk_cursor.h"
#include "engine/pacing.h"
#include "engine/routing/publisher.h"
#include "engine/stream_definition.h"
#include "engine/wait_notices.h"
#include "engine/watermark.h"

namespace tailrace {

// What has arrived and given no row to work with.
struct Obstacles {
  bool had_usable_row = false;
  int64_t bad = 0;  // These two count from the last step with a usable row.
  int64_t late = 0;
  int64_t last_rejected_at = kDawn;
  std::string holdup;  // See Reader.
  int64_t held_since = kDawn;
};

// For those who watch. Times are by the wall clock, but for `newest`.
struct FeedStatus {
  int64_t rows;
  std::optional<uint64_t> bytes;
  std::optional<uint64_t> total_bytes;
  std::optional<double> share;  // How much of it has been read, from 0 to 1.
  int64_t newest;
  bool caught_up;  // The input had nothing when it was last asked.
  std::optional<int64_t> first_asked_at;
  int64_t last_row_at;    // Without rows, when it started.
  int64_t longest_pause;  // Between rows.
};

// One pass over a stream, shared by the dataflows that were there when it started. It is the ordered stage after
// parallel decoding: it cuts chunks into steps, decides which rows are late, and sets bad ones aside.
class Feed {
 public:
  Feed(std::shared_ptr<const StreamDefinition> stream, Runtime& runtime);

  const StreamDefinition& Stream() const { return *stream_; }

  void Add(Inlet& inlet);
  void Remove(Inlet& inlet);
  const Publisher& Readers() const { return readers_; }
  // Late rows are reported only while some query relies on event time.
  void CountReliance(int change) { reliance_ += change; }

  void Start() { started_ = true; }
  bool Started() const { return started_; }
  int64_t RowsTaken() const { return rows_; }
  bool TracksTime() const { return tracks_time_; }
  int64_t Watermark() const { return watermark_.Watermark(); }
  bool HasWork() const { return started_ && !ended_ && (readers_.HasReaders() || !stream_->connector); }
  FeedStatus Status();
  const Obstacles& GetObstacles() const { return obstacles_; }
  // It has been quiet for its idle_timeout, and so must hold no other back.
  bool IsIdle() const { return idle_ && !ended_; }
  // Moves the watermark of an idle feed up to another's, within a step. If no other is `active`, it goes on from there
  // with the clock.
  void KeepUpWith(int64_t watermark, bool active);

  // For a stream without a connector: delivers whole rows, which have been checked, as part of the step in progress.
  void Commit(const Wave& rows);
  // Throws if Commit would stop at a late one.
  void CheckNoneIsLate(const Wave& rows) const;
  // Records for the next steps, which treat them as those of a connector.
  void Insert(Chunk chunk);
  bool HasInserts() const { return cursor_ || !inserted_.empty(); }
  void AdvanceTo(int64_t time);
  void Close() { closed_ = true; }

  // Does its part of a step. False if there was nothing to do. With `tick`, time has passed for somebody.
  bool Step(bool tick);
  // Its step has thrown. That ends the pass, and sets its readers aside.
  void Fail(const Error& error);
  // For after a step that found nothing to do.
  std::optional<int> WaitDescriptor() const;
  int64_t WakeTime() const;

  Pace pace;
  Told told;

 private:
  void UpdateDemand();
  // False at the end of the input, or of what has arrived.
  bool FetchChunk();
  size_t RowBudget() const;
  std::vector<ChunkCursor::Piece> Gather();
  ChunkCursor::Piece TakePiece(size_t rows);
  Column MarkLateRows(const ChunkCursor::Piece& piece);
  void RejectLate(size_t row, int64_t time, WatermarkTracker::Verdict verdict);
  void Reject(const Rejection& rejection);
  void NoteObstacles(int64_t rows, int64_t rejected_rows);
  void FollowIdleness(bool got_rows, bool tick);
  ReadPosition Position() const;
  Progress CurrentProgress() const;

  std::shared_ptr<const StreamDefinition> stream_;
  Runtime& runtime_;
  std::vector<std::string> names_;
  Publisher readers_;
  std::vector<bool> read_;  // By any of them.
  std::vector<bool> decoded_;
  DemandPtr demand_;
  bool tracks_time_ = false;
  int reliance_ = 0;

  std::unique_ptr<Reader> reader_;
  ReadPosition chunk_start_;
  ReadPosition chunk_end_;
  size_t chunk_rows_ = 0;
  std::optional<uint64_t> total_bytes_;  // Looked up once, if somebody asks.
  std::deque<Chunk> inserted_;
  std::optional<ChunkCursor> cursor_;
  std::set<std::string> remarked_;  // Topics.
  bool started_ = false;
  bool quiet_ = false;  // The input had nothing when it was last asked.
  bool idle_ = false;
  bool closed_ = false;
  bool ended_ = false;

  WatermarkTracker watermark_;
  int64_t announced_ = kDawn;
  int64_t rows_ = 0;
  int64_t rejected_rows_ = 0;  // Of those.
  Obstacles obstacles_;
  std::optional<int64_t> first_step_at_;
  int64_t last_row_at_;
  int64_t longest_pause_ = 0;
  int64_t next_idle_move_ = kDawn;
  int64_t watermark_at_last_row_ = kDawn;
};

}  // namespace tailrace
