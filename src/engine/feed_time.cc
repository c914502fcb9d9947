// How a feed's watermark moves: by its rows, by its partitions, and while it is idle.

#include <algorithm>
#include <cmath>

#include "data/value_text.h"
#include "engine/feed.h"
#include "engine/rejected.h"
#include "engine/runtime.h"

namespace tailrace {
namespace {

// How often the watermark of an idle stream moves on.
constexpr int64_t kIdleTick = 100 * kMillisecond;

}  // namespace

void Feed::CheckNoneIsLate(const Wave& rows) const {
  if (!stream_->fail_on_late || reliance_ == 0 || !stream_->event_time) return;
  WatermarkTracker trial = watermark_;
  int64_t position = rows_;
  for (const Batch& batch : rows) {
    for (size_t row = 0; row < batch.rows; ++row) {
      ++position;
      const auto time = batch.columns[*stream_->event_time].Get<int64_t>(row);
      if (trial.Observe(time, runtime_.now) != WatermarkTracker::Verdict::kLate) continue;
      ThrowRejection(stream_->name, {Rejection::Reason::kLate, fmt::format("{} row {}", stream_->name, position),
                                     stream_->ExplainVerdict(time, WatermarkTracker::Verdict::kLate, trial.Watermark()),
                                     RowText(batch, names_, row)});
    }
  }
}

Column Feed::MarkLateRows(const ChunkCursor::Piece& piece) {
  const Column& column = piece.batch.columns[*stream_->event_time];
  const auto* times = column.Values<int64_t>();
  const bool* nulls = column.Nulls();
  Column marks(TypeId::kBoolean, piece.batch.rows);
  bool* late = marks.MutableValues<bool>();
  std::fill_n(late, marks.Size(), false);
  WatermarkTracker& tracker =
      cursor_->GetChunk().standing ? partitions_.ForRows(cursor_->Partition(), watermark_.Watermark()) : watermark_;
  const size_t rows = marks.Size();
  size_t row = 0;
  if (nulls == nullptr) {
    WatermarkTracker in_registers = tracker;
    while (row < rows && in_registers.Observe(times[row], runtime_.now) == WatermarkTracker::Verdict::kOnTime) ++row;
    tracker = in_registers;
  }
  for (; row < rows; ++row) {
    if (nulls != nullptr && nulls[row]) continue;
    const WatermarkTracker::Verdict verdict = tracker.Observe(times[row], runtime_.now);
    if (verdict == WatermarkTracker::Verdict::kOnTime) continue;
    late[row] = true;
    if (verdict == WatermarkTracker::Verdict::kLate && !tracker.IsBehindOtherRows(times[row]))
      was_late_by_chance_ = true;
    if (reliance_ > 0) RejectLate(piece.first_row + row, times[row], verdict, tracker);
  }
  return marks;
}

void Feed::RejectLate(size_t row, int64_t time, WatermarkTracker::Verdict verdict, const WatermarkTracker& tracker) {
  if (runtime_.IsReplaying()) return;
  ++rejected_rows_;
  ++(verdict == WatermarkTracker::Verdict::kLate ? obstacles_.late : obstacles_.bad);
  obstacles_.last_rejected_at = runtime_.now;
  const Rejection rejection = cursor_->RejectRow(row, Rejection::Reason::kLate,
                                                 stream_->ExplainVerdict(time, verdict, tracker.Watermark()), names_);
  if (verdict == WatermarkTracker::Verdict::kTooFarAhead) return Report(rejection);
  if (stream_->fail_on_late) ThrowRejection(stream_->name, rejection);
  Report(rejection, RejectedLog::Delay{tracker.DelayToKeep(time), stream_->HasIntegerTime()});
}

int64_t Feed::HeardAt() const {
  return std::min(runtime_.now, tap_.GetReader() != nullptr ? tap_.GetReader()->HeardAt() : kNever);
}

void Feed::FollowPartitions(bool was_quiet, bool is_cut_off) {
  if (partitions_.All().empty()) return;
  if (is_cut_off) partitions_.RestartSilences();
  const int64_t since = std::exchange(quiet_up_to_, std::max(quiet_up_to_, HeardAt()));
  partitions_.EndStep(was_quiet && quiet_ ? quiet_up_to_ - since : 0, runtime_.now - quiet_up_to_);
  watermark_.Restore(partitions_.Newest(), std::max(watermark_.Watermark(), partitions_.Least().value_or(kDawn)));
}

void Feed::FollowIdleness(bool got_rows, bool is_cut_off, bool tick) {
  if (got_rows || !quiet_ || is_cut_off) {
    if (watermark_at_last_row_ != kDawn) longest_pause_ = std::max(longest_pause_, runtime_.now - last_row_at_);
    last_row_at_ = runtime_.now;
    watermark_at_last_row_ = std::max(watermark_.Watermark(), partitions_.Greatest());
  }
  const int64_t pause = HeardAt() - last_row_at_;
  idle_ = !got_rows && quiet_ && !is_cut_off && stream_->idle_timeout && pause >= *stream_->idle_timeout &&
          !partitions_.Least();
  if (!idle_) next_idle_move_ = kDawn;
  // Each move is work for a step, so with one for each reading of the clock the engine would never sleep.
  if (!idle_ || watermark_at_last_row_ == kDawn || (!tick && runtime_.now < next_idle_move_)) return;
  watermark_.AdvanceTo(watermark_at_last_row_ + pause);
  next_idle_move_ = runtime_.now + kIdleTick;
}

void Feed::KeepUpWith(int64_t watermark, bool active) {
  if (watermark == kDawn) return;
  if (!active) watermark_at_last_row_ = std::max(watermark_at_last_row_, watermark - (HeardAt() - last_row_at_));
  if (watermark <= watermark_.Watermark()) return;
  watermark_.AdvanceTo(announced_ = watermark);
  Deliver(Stand());
}

int64_t Feed::WakeTime() const {
  if (!sifted_.empty()) return runtime_.now;
  if (!quiet_) return tempo_ ? std::max(runtime_.now, tempo_->NextDue()) : runtime_.now;
  if (server_error_) return runtime_.now;
  const int64_t explain_at = obstacles_.outage.empty() ? kDawn : obstacles_.out_since + kSilenceToExplain;
  if (LacksContents() && runtime_.now < explain_at) return explain_at;  // To a query that waits for them.
  if (!stream_->idle_timeout || (idle_ && watermark_at_last_row_ == kDawn) || !obstacles_.outage.empty()) return kNever;
  if (const std::optional<int64_t> left = partitions_.TimeToIdleness())
    return std::max(quiet_up_to_ + *left, runtime_.now + kIdleTick);
  return std::max(last_row_at_ + *stream_->idle_timeout, runtime_.now + kIdleTick);
}

}  // namespace tailrace
