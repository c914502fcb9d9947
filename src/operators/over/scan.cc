// OverScan: taking rows in, and finding out whether all that the current row looks at is here.

#include "operators/over/scan.h"

#include <algorithm>

#include "base/clock.h"
#include "data/ordered_bytes.h"

namespace tailrace {
namespace {

using Edge = Frame::Edge;
using Function = OverCall::Function;

// In rows or groups, from the current one.
int64_t OffsetOf(const Frame::Bound& bound) {
  return bound.edge == Edge::kPreceding ? -bound.distance : bound.edge == Edge::kFollowing ? bound.distance : 0;
}

}  // namespace

OverScan::OverScan(const OverLayout& layout)
    : layout_(layout), lanes_(layout.calls.size()), running_(layout.running), sliding_(layout.sliding) {}

size_t OverScan::Lane::CandidatesBefore(int64_t position) const {
  return std::ranges::lower_bound(candidates, position, {}, &Candidate::position) - candidates.begin();
}

void OverScan::Append(const Record& record) {
  const RowFormat& format = layout_.format;
  for (size_t i = 0; i < lanes_.size(); ++i) {
    const Call& call = layout_.calls[i];
    if (!call.HasCandidates()) continue;
    const std::string_view value = format.Value(record, *call.value);
    if (!call.ignore_nulls || !ordered::IsNull(value.data())) lanes_[i].candidates.Push({End(), std::string(value)});
  }
  const bool is_peer = layout_.needs_peers && !rows_.Empty() &&
                       rows_.Back().record->Bytes().starts_with(format.Prefix(record, layout_.peer_entries));
  rows_.Push({&record, is_peer ? groups_ : ++groups_});
}

void OverScan::Drain(const Horizon& horizon, const OverSummary& summary, OverArguments& arguments,
                     OverResults& results) {
  awaited_ = kNever;
  for (const int64_t start = current_; current_ < End() && Locate(horizon); ++current_) {
    if (results.Size() % kBatchRows == kBatchRows - 1) ThrowIfInterrupted();
    results.Add(*At(current_).record, ready_time_);
    Evaluate(summary, /*follows=*/current_ > start, arguments, results);
  }
  Forget(/*peers_may_come=*/!horizon.watermark);
}

int64_t OverScan::FirstWaiting() const { return current_ < End() ? TimeAt(current_) : kNever; }

bool OverScan::Locate(const Horizon& horizon) {
  if (At(current_).group != current_group_) {
    current_group_ = At(current_).group;
    peers_ = {current_, current_};
  }
  while (peers_.end < End() && At(peers_.end).group == current_group_) ++peers_.end;

  int64_t ready_time = ready_time_;
  int64_t furthest = current_;
  for (size_t i = 0; i < lanes_.size(); ++i) {
    const Call& call = layout_.calls[i];
    Lane& lane = lanes_[i];
    bool is_complete = true;
    if (call.HasFrame()) {
      is_complete = LocateFrame(call, lane, horizon, ready_time);
      furthest = std::max(furthest, lane.frame_end - 1);
    } else if (call.function == Function::kCumeDist) {
      is_complete = peers_.end < End();
    } else if (call.function == Function::kLead && call.count > 0) {
      const size_t target = lane.CandidatesBefore(current_ + 1) + (call.count - 1);
      is_complete = target < lane.candidates.Size();
      if (is_complete) furthest = std::max(furthest, lane.candidates[target].position);
    }
    if (!is_complete && !horizon.ended) return false;
    if (!is_complete) ready_time = kNever;
  }
  if (layout_.time) ready_time_ = std::max(ready_time, TimeAt(furthest));
  return true;
}

// Says whether no row to come can be in the frame.
bool OverScan::LocateFrame(const Call& call, Lane& lane, const Horizon& horizon, int64_t& ready_time) {
  MoveToBound(call, /*is_end=*/false, lane.frame_begin);
  MoveToBound(call, /*is_end=*/true, lane.frame_end);
  const Frame::Bound& end = call.frame.end;
  if (end.edge == Edge::kUnboundedFollowing) return false;
  if (call.frame.unit == Frame::Unit::kRows) return current_ + OffsetOf(end) < End();
  const bool has_row_after = lane.frame_end < End();
  if (!horizon.watermark) return has_row_after;
  // Peers have one time, so the watermark never parts them.
  if (!end.limit) return current_group_ + OffsetOf(end) <= groups_;
  const int64_t limit = layout_.format.Integer(*At(current_).record, *end.limit);
  ready_time = std::max(ready_time, limit);
  if (limit >= *horizon.watermark) awaited_ = limit;
  return limit < *horizon.watermark;
}

// To the first row that is in the frame, or the first that is after it.
void OverScan::MoveToBound(const Call& call, bool is_end, int64_t& cursor) const {
  const Frame::Bound& bound = is_end ? call.frame.end : call.frame.start;
  const int64_t inclusive = is_end ? 1 : 0;
  if (bound.edge == Edge::kUnboundedPreceding) {
    cursor = 0;
  } else if (bound.edge == Edge::kUnboundedFollowing) {
    cursor = End();
  } else if (call.frame.unit == Frame::Unit::kRows) {
    cursor = std::clamp(current_ + OffsetOf(bound) + inclusive, cursor, End());
  } else if (bound.limit) {
    const RowFormat& format = layout_.format;
    const std::string_view limit = format.OrderEntry(*At(current_).record, is_end ? call.end_entry : call.start_entry);
    while (cursor < End() && format.OrderEntry(*At(cursor).record, 0).compare(limit) < inclusive) ++cursor;
  } else {
    while (cursor < End() && At(cursor).group < current_group_ + OffsetOf(bound) + inclusive) ++cursor;
  }
}

OverScan::Pieces OverScan::PiecesOf(const Call& call, const Lane& lane) const {
  const auto within_frame = [&](int64_t begin, int64_t end) {
    begin = std::max(begin, lane.frame_begin);
    return Span{begin, std::max(begin, std::min(end, lane.frame_end))};
  };
  const Frame::Exclude exclude = call.frame.exclude;
  if (exclude == Frame::Exclude::kNoOthers) return {within_frame(0, End())};
  const Span self{current_, current_ + 1};
  const Span excluded = exclude == Frame::Exclude::kCurrentRow ? self : peers_;
  return {within_frame(0, excluded.begin),
          exclude == Frame::Exclude::kTies ? within_frame(self.begin, self.end) : Span(),
          within_frame(excluded.end, End())};
}

}  // namespace tailrace
