#include "engine/feed.h"

#include <algorithm>
#include <cmath>

#include "data/value_text.h"
#include "engine/dataflow.h"
#include "engine/inlet.h"
#include "engine/rejected.h"
#include "state/due_time.h"

namespace tailrace {
namespace {

// How often the watermark of an idle stream moves on.
constexpr int64_t kIdleTick = 100 * kMillisecond;

Error LateError(const StreamDefinition& stream, int64_t time, int64_t watermark) {
  return {sqlstate::kDataException, "the event time {} is late: the watermark is at {}", stream.TimeText(time),
          stream.TimeText(watermark)};
}

}  // namespace

Feed::Feed(std::shared_ptr<const StreamDefinition> stream, Runtime& runtime, int64_t number)
    : stream_(std::move(stream)),
      runtime_(runtime),
      number_(number),
      names_(NamesOf(SchemaOf(stream_->columns))),
      readers_(stream_->columns.size()),
      started_(!stream_->connector),
      watermark_(stream_->delay, stream_->max_skew),
      last_row_at_(runtime.now) {
  UpdateDemand();
}

void Feed::Add(Inlet& inlet) {
  const size_t late_mark = stream_->columns.size();
  // A record that the archive lacks for a bad cell is withheld from all, or else it would matter when they began.
  std::vector<bool> reads(late_mark, stream_->is_retained);
  reads.push_back(false);
  for (const size_t column : inlet.Scan().columns) reads[column] = true;
  if (inlet.Scan().on_time || reads[late_mark]) reads[*stream_->event_time] = reads[late_mark] = true;
  readers_.Add(inlet, stream_->WithDependencies(reads));
  UpdateDemand();
  inlet.Announce(CurrentProgress());
  if (is_resting_ && !inlet.Owner().IsKept()) inlet.End();
}

void Feed::Remove(Inlet& inlet) {
  readers_.Remove(inlet);
  UpdateDemand();
  if (readers_.HasReaders() || !HasBegun() || !stream_->connector || !stream_->connector->CanReread()) return;
  is_abandoned_ = is_abandoned_ || !ended_;
  ended_ = true;  // The next query gets a pass of its own.
  cursor_.reset();
  tap_.Close();
}

void Feed::UpdateDemand() {
  std::vector<bool> read(stream_->columns.size() + 1);
  for (size_t i = 0; i < read.size(); ++i) read[i] = !stream_->connector || readers_.IsRead(i);
  SetDemand(std::move(read));
}

void Feed::SetDemand(std::vector<bool> read) {
  read_ = std::move(read);
  tracks_time_ = stream_->event_time && read_.back();

  // Chunks that were read ahead serve as long as they have every column that is read.
  const auto covers = [](bool is_decoded, bool is_read) { return is_decoded || !is_read; };
  if (demand_ && tap_.GetReader() != nullptr && std::ranges::equal(decoded_, read_, covers)) return;
  decoded_ = read_;
  Demand demand{.complete = [stream = stream_, wanted = read_, now = runtime_.now](Decoded& decoded) {
    stream->Complete(decoded, wanted, now);
  }};
  for (size_t i = 0; i < stream_->rules.size(); ++i) {
    if (stream_->rules[i].field) demand.wanted.push_back(read_[i]);
  }
  demand_ = std::make_shared<const Demand>(std::move(demand));
}

void Feed::Commit(const Wave& rows) {
  cursor_.reset();  // What is left of a step that failed half-way.
  inserted_.clear();
  int64_t position = rows_ + 1;
  const auto unit = std::make_shared<std::string>(stream_->name + " row");
  for (const Batch& batch : rows) {
    Chunk& chunk = inserted_.emplace_back(Chunk{.decoded = {batch}, .unit = unit, .first = position});
    const Selection numbers = AllRows(batch.rows);
    chunk.decoded.batch.provenance.numbers = IntegerColumn(std::vector<int64_t>(numbers.begin(), numbers.end()));
    position += static_cast<int64_t>(batch.rows);
  }
  while (HasInserts()) Step(/*tick=*/false);
}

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
                                     LateError(*stream_, time, trial.Watermark()), RowText(batch, names_, row)});
    }
  }
}

void Feed::Insert(Chunk chunk) {
  chunk.Decode(demand_);
  cursor_.reset();
  inserted_ = {std::move(chunk)};
}

void Feed::AdvanceTo(int64_t time) { watermark_.AdvanceTo(time); }

bool Feed::FetchChunk() {
  if (cursor_) return true;
  if (is_unclaimed_ && stream_->connector && !stream_->connector->CanReread()) {
    ReachEnd();
  } else if (stream_->connector) {
    cursor_ = tap_.Next(demand_);
    chunk_start_ = std::exchange(chunk_end_, tap_.GetReader()->Position());
    chunk_rows_ = cursor_ ? cursor_->RowsLeft() : 0;
    if (!cursor_ && tap_.GetReader()->Ended()) ReachEnd();
  } else if (!inserted_.empty()) {
    cursor_.emplace(std::move(inserted_.front()));
    inserted_.pop_front();
  } else if (closed_) {
    ReachEnd();
  }
  quiet_ = !cursor_;
  return cursor_.has_value();
}

// A later run can always insert more.
void Feed::ReachEnd() { (is_kept_ && (!closes_ || !stream_->connector) ? is_resting_ : ended_) = true; }

bool Feed::StopTaking() {
  if (!HasWork() || tap_.GetReader() == nullptr || stream_->connector->CanReread()) return false;
  tap_.GetReader()->StopTaking();
  closes_ = false;
  is_stopping_ = true;
  return true;
}

size_t Feed::RowBudget() const {
  const auto most = static_cast<double>(runtime_.options.batch_rows);
  if (!stream_->rate || is_stopping_) return runtime_.options.batch_rows;
  const double due = std::floor(static_cast<double>(runtime_.now - *first_step_at_) / kSecond * *stream_->rate) + 1;
  return static_cast<size_t>(std::clamp(due - static_cast<double>(rows_ - rows_before_run_), 0.0, most));
}

std::vector<ChunkCursor::Piece> Feed::Gather() {
  std::vector<ChunkCursor::Piece> pieces;
  size_t budget = RowBudget();
  for (size_t chunks = 0; chunks < kChunksPerStep && FetchChunk(); ++chunks) {
    cursor_->Meet(demand_);
    for (const Remark& remark : cursor_->TakeRemarks()) {
      if (remark.topic.empty() || remarked_.insert(remark.topic).second) runtime_.world.notice(remark.text);
    }
    size_t rows = std::min(budget, cursor_->RowsLeft());
    if (const auto clean = stream_->on_error == OnError::kFail ? cursor_->RowsBeforeProblem(read_) : std::nullopt) {
      // The rows before it get a step of their own, so that the run gets equally far at any batch size.
      if (*clean > 0 || !pieces.empty()) {
        rows = std::min(rows, *clean);
        if (rows > 0) pieces.push_back(TakePiece(rows));
        tap_.NoteTaken(*cursor_);
        break;
      }
      for (const Rejection& rejection : cursor_->TakeBadRecords()) Reject(rejection);
    }
    if (rows > 0) pieces.push_back(TakePiece(rows));
    if (stream_->on_error == OnError::kSkip) {
      for (const Rejection& rejection : cursor_->TakeBadRecords()) Reject(rejection);
    }
    budget -= rows;
    tap_.NoteTaken(*cursor_);
    if (!cursor_->Done()) break;
    cursor_.reset();
  }
  return pieces;
}

ChunkCursor::Piece Feed::TakePiece(size_t rows) {
  ChunkCursor::Piece piece = cursor_->TakeRows(rows);
  rows_ += static_cast<int64_t>(rows);
  if (is_kept_ && !runtime_.IsReplaying()) NoteStretch(rows);
  std::optional<uint32_t> reported;
  for (const BadCell& cell : piece.bad_cells) {
    if (!read_[cell.column] || std::exchange(reported, cell.row) == cell.row) continue;
    ++rejected_rows_;
    Reject(cursor_->RejectRow(cell.row, Rejection::Reason::kDecode, stream_->Explain(cell), names_));
  }
  for (size_t i = 0; i < stream_->rules.size(); ++i) {
    if (!read_[i] || !stream_->rules[i].IsArrivalTime()) continue;
    piece.batch.columns[i] = IntegerColumn(runtime_.now, rows).As(stream_->columns[i].type);
  }
  if (tracks_time_) piece.batch.columns.push_back(MarkLateRows(piece));
  return piece;
}

Column Feed::MarkLateRows(const ChunkCursor::Piece& piece) {
  const Column& column = piece.batch.columns[*stream_->event_time];
  const auto* times = column.Values<int64_t>();
  const bool* nulls = column.Nulls();
  Column marks(TypeId::kBoolean, piece.batch.rows);
  bool* late = marks.MutableValues<bool>();
  std::fill_n(late, marks.Size(), false);
  for (size_t row = 0, rows = marks.Size(); row < rows; ++row) {
    if (nulls != nullptr && nulls[row]) continue;
    const WatermarkTracker::Verdict verdict = watermark_.Observe(times[row], runtime_.now);
    if (verdict == WatermarkTracker::Verdict::kOnTime) continue;
    late[row] = true;
    if (reliance_ > 0) RejectLate(piece.first_row + row, times[row], verdict);
  }
  return marks;
}

void Feed::RejectLate(size_t row, int64_t time, WatermarkTracker::Verdict verdict) {
  if (runtime_.IsReplaying()) return;
  ++rejected_rows_;
  ++(verdict == WatermarkTracker::Verdict::kLate ? obstacles_.late : obstacles_.bad);
  obstacles_.last_rejected_at = runtime_.now;
  if (verdict == WatermarkTracker::Verdict::kTooFarAhead) {
    const Error error(sqlstate::kDataException, "the event time {} is more than max_skew ahead",
                      stream_->TimeText(time));
    return runtime_.rejected.Add(stream_->name, cursor_->RejectRow(row, Rejection::Reason::kLate, error, names_));
  }
  const Rejection rejection =
      cursor_->RejectRow(row, Rejection::Reason::kLate, LateError(*stream_, time, watermark_.Watermark()), names_);
  if (stream_->fail_on_late) ThrowRejection(stream_->name, rejection);
  runtime_.rejected.AddLate(stream_->name, rejection, {watermark_.DelayToKeep(time), stream_->HasIntegerTime()});
}

void Feed::Reject(const Rejection& rejection) {
  if (runtime_.IsReplaying()) return;
  if (stream_->on_error == OnError::kFail) ThrowRejection(stream_->name, rejection);
  if (is_history_) return;
  runtime_.rejected.Add(stream_->name, rejection);
  ++obstacles_.bad;
  obstacles_.last_rejected_at = runtime_.now;
}

void Feed::NoteObstacles(int64_t rows, int64_t rejected_rows) {
  if (rows > rejected_rows) {
    obstacles_.had_usable_row = true;
    obstacles_.bad = obstacles_.late = 0;
  }
  std::string holdup = quiet_ && tap_.GetReader() != nullptr ? tap_.GetReader()->Holdup() : "";
  if (holdup != obstacles_.holdup) obstacles_.held_since = runtime_.now;
  obstacles_.holdup = std::move(holdup);
}

void Feed::FollowIdleness(bool got_rows, bool tick) {
  if (got_rows || !quiet_) {
    if (watermark_at_last_row_ != kDawn) longest_pause_ = std::max(longest_pause_, runtime_.now - last_row_at_);
    last_row_at_ = runtime_.now;
    watermark_at_last_row_ = watermark_.Watermark();
  }
  const int64_t pause = runtime_.now - last_row_at_;
  idle_ = !got_rows && quiet_ && stream_->idle_timeout && pause >= *stream_->idle_timeout;
  if (!idle_) next_idle_move_ = kDawn;
  // Each move is work for a step, so with one for each reading of the clock the engine would never sleep.
  if (!idle_ || watermark_at_last_row_ == kDawn || (!tick && runtime_.now < next_idle_move_)) return;
  watermark_.AdvanceTo(watermark_at_last_row_ + pause);
  next_idle_move_ = runtime_.now + kIdleTick;
}

void Feed::KeepUpWith(int64_t watermark, bool active) {
  if (watermark == kDawn) return;
  if (!active) watermark_at_last_row_ = std::max(watermark_at_last_row_, watermark - (runtime_.now - last_row_at_));
  if (watermark <= watermark_.Watermark()) return;
  watermark_.AdvanceTo(announced_ = watermark);
  if (is_kept_) NoteIntake({}, {});
  readers_.Announce(CurrentProgress());
}

// Under a `rate` one chunk can last for long, so its rows are taken to be of one size.
ReadPosition Feed::Position() const {
  if (!cursor_ || chunk_rows_ == 0) return chunk_end_;
  const double left = static_cast<double>(cursor_->RowsLeft()) / static_cast<double>(chunk_rows_);
  ReadPosition position = chunk_end_;
  if (position.bytes) {
    const uint64_t size = *position.bytes - std::min(*position.bytes, chunk_start_.bytes.value_or(0));
    *position.bytes -= static_cast<uint64_t>(left * static_cast<double>(size));
  }
  if (position.share) *position.share -= left * (*position.share - chunk_start_.share.value_or(0));
  return position;
}

FeedStatus Feed::Status() {
  if (!total_bytes_ && stream_->connector) total_bytes_ = stream_->connector->Bytes();
  auto [bytes, share] = Position();
  if (total_bytes_ > 0)
    share = std::min(1.0, static_cast<double>(bytes.value_or(0)) / static_cast<double>(*total_bytes_));
  return {rows_, bytes, total_bytes_, share, watermark_.Newest(), quiet_, first_step_at_, last_row_at_, longest_pause_};
}

Progress Feed::CurrentProgress() const {
  Progress progress{std::vector<int64_t>(stream_->columns.size(), runtime_.now), ended_, watermark_.Newest()};
  // More rows can follow even the greatest BIGINT.
  if (stream_->event_time) progress.watermarks[*stream_->event_time] = BeforeTheEnd(watermark_.Watermark());
  return progress;
}

bool Feed::Step(bool tick) {
  if (!first_step_at_ && stream_->connector) {  // The time for which nobody was reading is no silence.
    last_row_at_ = runtime_.now;
    if (watermark_at_last_row_ != kDawn) watermark_at_last_row_ = watermark_.Watermark();
  }
  const bool was_idle = idle_;
  if (!first_step_at_) first_step_at_ = runtime_.now;
  const int64_t rows_before = rows_;
  const int64_t rejected_before = rejected_rows_;
  std::vector<ChunkCursor::Piece> pieces = Gather();
  NoteObstacles(rows_ - rows_before, rejected_rows_ - rejected_before);
  FollowIdleness(!pieces.empty(), tick);
  const bool has_news = !pieces.empty() || ended_ || is_resting_ || tick || watermark_.Watermark() != announced_;
  if (!has_news && !tap_.HasMoved() && (!is_kept_ || idle_ == was_idle)) return false;
  announced_ = watermark_.Watermark();

  const Progress progress = CurrentProgress();
  std::vector<Publisher::BadPlace> bad;
  Wave wave = ToWave(std::move(pieces), bad);
  if (is_kept_) NoteIntake(wave, bad);
  readers_.Deliver(std::move(wave), bad);
  readers_.Announce(progress);
  if (is_resting_) readers_.EndThoseNotKept();
  if (ended_ || is_resting_) tap_.Close();
  return true;
}

Wave Feed::ToWave(std::vector<ChunkCursor::Piece> pieces, std::vector<Publisher::BadPlace>& bad) {
  Wave wave;
  for (ChunkCursor::Piece& piece : pieces) {
    for (const BadCell& cell : piece.bad_cells) bad.push_back({wave.size(), cell.row - piece.first_row, cell.column});
    wave.push_back(std::move(piece.batch));
  }
  std::ranges::sort(bad);
  return wave;
}

void Feed::Fail(const Error& error) {
  ended_ = true;
  cursor_.reset();
  is_abandoned_ = true;
  stretches_.clear();
  tap_.Close();
  readers_.Fail(error);
}

std::optional<int> Feed::WaitDescriptor() const {
  return quiet_ && tap_.GetReader() != nullptr ? tap_.GetReader()->WaitDescriptor() : std::nullopt;
}

int64_t Feed::WakeTime() const {
  if (!quiet_ && !stream_->rate) return runtime_.now;
  if (!quiet_) {
    const double due = std::ceil(static_cast<double>(rows_ - rows_before_run_) / *stream_->rate * kSecond);
    return first_step_at_.value_or(runtime_.now) + static_cast<int64_t>(std::min<double>(due, kMaxTime));
  }
  if (!stream_->idle_timeout || (idle_ && watermark_at_last_row_ == kDawn)) return kNever;
  return std::max(last_row_at_ + *stream_->idle_timeout, runtime_.now + kIdleTick);
}

}  // namespace tailrace
