// The rows that a pass has taken, read a second time for the successor of one of its readers.

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.h"
#include "engine/feed.h"

namespace tailrace {

// In the order in which the partitions were begun. Without bookmarks the input counts as one, with no name.
Feed::Stretches Feed::AllTaken() const {
  if (!is_kept_) return {{"", rows_}};
  std::vector<std::pair<std::string, Place>> places(tap_.GetPlaces().begin(), tap_.GetPlaces().end());
  std::ranges::sort(places, {}, [](const auto& place) { return place.second.rank; });
  Stretches all;
  for (const auto& [partition, place] : places) all.emplace_back(partition, place.total_rows);
  return all;
}

bool Feed::HasHistory() const {
  if (!stream_->connector || !stream_->connector->CanReread()) return false;
  if (std::ranges::any_of(stream_->rules, &StreamDefinition::ColumnRule::IsArrivalTime)) return false;
  // Which rows are late depends on the order, and the places do not say that.
  const auto is_interleaved = [](const auto& place) { return place.second.is_interleaved; };
  if (stream_->event_time && std::ranges::any_of(tap_.GetPlaces(), is_interleaved)) return false;
  uint64_t rows = 0;
  for (const auto& [partition, count] : AllTaken()) rows += count;
  return rows == static_cast<uint64_t>(rows_);  // Or else a file has gone.
}

void Feed::TakeOverFrom(const Feed& other) {
  if (other.is_kept_) Keep();
  FeedRecord record = other.Save();
  const auto time_of = [](const StreamDefinition& stream) {
    return stream.event_time ? ToLower(stream.columns[*stream.event_time].name) : "";
  };
  if (time_of(*stream_) != time_of(*other.stream_))
    record.newest = record.watermark = record.watermark_at_last_row = kDawn;
  Adopt(record);
  if (!other.is_kept_ && stream_->connector && stream_->connector->CanReread()) tap_.PassOver(rows_);
}

RowCursor Feed::ReadHistory(const ColumnList& columns) {
  const auto past = std::make_shared<Feed>(stream_, runtime_, number_);
  std::vector<bool> reads(stream_->columns.size() + 1);
  for (const size_t column : columns) reads[column] = true;
  if (stream_->event_time && (reads.back() || reads[*stream_->event_time]))
    reads[*stream_->event_time] = reads.back() = true;
  past->is_history_ = true;
  past->SetDemand(stream_->WithDependencies(reads));
  if (is_kept_) tap_.CheckPlaces();

  return [this, past, left = AllTaken(), next = size_t{0}]() mutable {
    Wave wave;
    while (next < left.size() && CountRows(wave) < kWaveRows) {
      auto& [partition, rows] = left[next];
      if (rows == 0) {
        ++next;
        continue;
      }
      past->cursor_ = is_kept_ ? past->tap_.NextOf(partition, past->demand_) : past->tap_.Next(past->demand_);
      if (!past->cursor_) {
        throw Error(sqlstate::kWrongState, "\"{}\" has fewer rows than were read from it before", stream_->name);
      }
      const size_t count = std::min<size_t>(rows, past->cursor_->RowsLeft());
      if (count == 0) continue;
      rows -= count;
      const ChunkCursor::Piece piece = past->TakePiece(count);
      RowList spoiled;
      for (const BadCell& cell : piece.bad_cells) {
        const auto row = static_cast<uint32_t>(cell.row - piece.first_row);
        if (past->read_[cell.column] && (spoiled.empty() || spoiled.back() != row)) spoiled.push_back(row);
      }
      wave.push_back(spoiled.empty() ? piece.batch : piece.batch.Without(spoiled));
    }
    // If no reader has had a use for the watermark, it has not been moved.
    if (wave.empty() && past->watermark_.Watermark() > watermark_.Watermark()) watermark_ = past->watermark_;
    return wave;
  };
}

}  // namespace tailrace
