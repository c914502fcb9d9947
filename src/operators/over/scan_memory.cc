// OverScan: what it keeps, and how that is saved.

#include <algorithm>

#include "operators/over/scan.h"

namespace tailrace {
namespace {

using Function = OverCall::Function;
using Method = OverLayout::Method;

std::unique_ptr<Record[]> MakeRecord(std::string_view bytes) {
  auto record = std::make_unique_for_overwrite<Record[]>((bytes.size() + 2 * sizeof(Record) - 1) / sizeof(Record));
  record[0] = {0, bytes.size()};
  bytes.copy(reinterpret_cast<char*>(record.get() + 1), bytes.size());
  return record;
}

// The others drop their oldest.
bool KeepsFirstCandidates(const OverLayout::Call& call) {
  return call.method != Method::kNeighbour && call.StartsAtFirstRow() && call.function != Function::kLastValue;
}

}  // namespace

void OverScan::Forget(bool peers_may_come) {
  int64_t needed = layout_.needs_peers && peers_may_come ? std::min(current_, End() - 1) : current_;
  for (size_t i = 0; i < lanes_.size(); ++i) {
    const Call& call = layout_.calls[i];
    if (call.HasFrame()) needed = std::min(needed, FirstNeededRow(call, lanes_[i]));
    if (call.HasCandidates()) ForgetCandidates(call, lanes_[i]);
  }
  if (needed <= first_) return;
  rows_.Pop(needed - first_);
  first_ = needed;
}

// No row before this position is excluded from a frame to come.
int64_t OverScan::FirstExcluded(const Call& call) const {
  if (call.frame.exclude == Frame::Exclude::kNoOthers) return kNever;
  return call.frame.exclude == Frame::Exclude::kCurrentRow ? current_ : peers_.begin;
}

int64_t OverScan::FirstNeededRow(const Call& call, const Lane& lane) const {
  int64_t needed = std::min(lane.frame_end, FirstExcluded(call));
  if (!call.StartsAtFirstRow()) needed = std::min(needed, lane.frame_begin);
  if (call.method != Method::kAggregate) return needed;
  for (size_t i = 0; i < lane.accumulated.size(); ++i) {
    const Span& piece = lane.accumulated[i];
    if (i == 0 && call.StartsAtFirstRow()) {
      needed = std::min(needed, piece.end);  // Rows enter, and never leave.
    } else if (piece.begin < piece.end) {
      needed = std::min(needed, piece.begin);
    }
  }
  return needed;
}

void OverScan::ForgetCandidates(const Call& call, Lane& lane) const {
  const auto keep_before = [&](int64_t position, size_t count) {
    const size_t before = lane.CandidatesBefore(position);
    lane.candidates.Pop(before - std::min(before, count));
  };
  if (call.method == Method::kNeighbour) return keep_before(current_, call.function == Function::kLag ? call.count : 0);
  if (!call.StartsAtFirstRow()) return keep_before(lane.frame_begin, 0);
  if (call.function == Function::kLastValue) return keep_before(std::min(lane.frame_end, FirstExcluded(call)), 1);
  const size_t count = call.function == Function::kNthValue ? call.count : 1;
  if (lane.CandidatesBefore(FirstExcluded(call)) >= count) lane.candidates.Truncate(count);
}

void OverScan::Detach() {
  for (size_t i = rows_.Size(); i > 0 && !rows_[i - 1].owned; --i) {
    Row& row = rows_[i - 1];
    row.owned = MakeRecord(row.record->Bytes());
    row.record = row.owned.get();
  }
  rows_.Shrink();
  for (Lane& lane : lanes_) {
    lane.candidates.Shrink();
    lane.unbeaten.Shrink();
  }
}

void OverScan::Prefetch(size_t depth) const {
  const auto prefetch = []<typename T>(const T& object) {
    constexpr size_t kCacheLine = 64;
    for (size_t at = 0; at < sizeof(T); at += kCacheLine)
      __builtin_prefetch(reinterpret_cast<const char*>(&object) + at);
  };
  if (depth == 0) return prefetch(*this);
  if (depth == 1) {
    std::ranges::for_each(lanes_, prefetch);
    __builtin_prefetch(std::to_address(rows_.end()));
    __builtin_prefetch(running_.Words());
    return __builtin_prefetch(sliding_.Words());
  }
  if (!rows_.Empty()) {
    prefetch(*rows_[0].record);
    prefetch(*rows_.Back().record);
  }
  for (const Lane& lane : lanes_) __builtin_prefetch(std::to_address(lane.candidates.begin()));
}

size_t OverScan::CountBytes() const {
  const size_t row = rows_.Empty() ? 0 : sizeof(Row) + sizeof(Record) + rows_.Back().record->Bytes().size();
  size_t bytes = sizeof *this + rows_.Size() * row + running_.CountBytes() + sliding_.CountBytes();
  for (const Lane& lane : lanes_) bytes += sizeof lane + lane.candidates.Size() * sizeof(Candidate);
  return bytes;
}

void OverScan::Save(ByteWriter& out) const {
  out.Put<int64_t>(layout_.needs_position ? first_ : 1);
  out.Put<int64_t>(layout_.needs_group_number ? groups_ : 0);
  SaveFrom(first_, /*is_patch=*/false, out);
}

void OverScan::Restore(ByteReader& in) {
  first_ = in.Get<int64_t>();
  groups_ = in.Get<int64_t>();
  RestoreRest(/*is_patch=*/false, in);
}

void OverScan::NoteChanges(size_t most_bytes) {
  saved_ = std::make_unique<Saved>(Saved{first_, End(), groups_});
  running_.NoteChanges(most_bytes);
}

void OverScan::SavePatch(ByteWriter& out) const {
  out.Put(first_ - saved_->first);
  out.Put(groups_ - saved_->groups);
  SaveFrom(saved_->end, /*is_patch=*/true, out);
}

void OverScan::ApplyPatch(ByteReader& in) {
  const auto dropped = in.Get<int64_t>();
  rows_.Pop(std::min<size_t>(dropped, rows_.Size()));
  first_ += dropped;
  groups_ += in.Get<int64_t>();
  RestoreRest(/*is_patch=*/true, in);
}

// Positions and groups are saved as distances from the last. All positions before the first row are alike to a frame.
void OverScan::SaveFrom(int64_t from, bool is_patch, ByteWriter& out) const {
  const auto put_position = [&](int64_t position) { out.Put(End() - std::max(position, first_ - 1)); };
  out.Put<uint64_t>(End() - std::max(from, first_));
  for (int64_t position = std::max(from, first_); position < End(); ++position) {
    const Row& row = At(position);
    out.Put(row.record->Bytes());
    out.Put(groups_ - row.group);
  }
  put_position(current_);
  out.Put(groups_ - current_group_);
  layout_.needs_position ? out.Put(End() - peers_.begin) : put_position(peers_.begin);
  put_position(peers_.end);
  if (layout_.time) out.Put(ready_time_);

  for (size_t i = 0; i < lanes_.size(); ++i) {
    const Call& call = layout_.calls[i];
    const Lane& lane = lanes_[i];
    if (call.HasFrame()) {
      put_position(lane.frame_begin);
      put_position(lane.frame_end);
    }
    for (size_t piece = 0; piece < call.SavedPieces(); ++piece) {
      put_position(lane.accumulated[piece].begin);
      put_position(lane.accumulated[piece].end);
    }
    if (!call.HasCandidates()) continue;
    const size_t known = is_patch && !KeepsFirstCandidates(call) ? lane.CandidatesBefore(from) : 0;
    if (is_patch) out.Put<uint64_t>(known);
    out.Put<uint64_t>(lane.candidates.Size() - known);
    for (const Candidate& candidate : std::span(lane.candidates.begin(), lane.candidates.end()).subspan(known)) {
      put_position(candidate.position);
      out.Put(candidate.value);
    }
  }
  running_.Save(out, is_patch);
}

void OverScan::RestoreRest(bool is_patch, ByteReader& in) {
  const auto get_position = [&] { return End() - in.Get<int64_t>(); };
  for (auto left = in.Get<uint64_t>(); left > 0; --left) {
    std::unique_ptr<Record[]> owned = MakeRecord(in.Get<std::string_view>());
    const Record* record = owned.get();
    rows_.Push({record, groups_ - in.Get<int64_t>(), std::move(owned)});
  }
  current_ = get_position();
  current_group_ = groups_ - in.Get<int64_t>();
  peers_ = {get_position(), get_position()};
  if (layout_.time) ready_time_ = in.Get<int64_t>();

  for (size_t i = 0; i < lanes_.size(); ++i) {
    const Call& call = layout_.calls[i];
    Lane& lane = lanes_[i];
    if (call.HasFrame()) {
      lane.frame_begin = get_position();
      lane.frame_end = get_position();
    }
    for (size_t piece = 0; piece < call.SavedPieces(); ++piece)
      lane.accumulated[piece] = {get_position(), get_position()};
    if (!call.HasCandidates()) continue;
    if (is_patch) lane.candidates.Pop(lane.candidates.Size() - in.Get<uint64_t>());
    for (auto left = in.Get<uint64_t>(); left > 0; --left) {
      lane.candidates.Push({get_position(), in.Get<std::string>()});
    }
  }
  running_.Restore(in);
}

}  // namespace tailrace
