#include "state/timeline.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tailrace {
namespace {

// Smaller chunks merge like the digits of a binary counter, so that single rows do not each cost a batch.
constexpr size_t kFullChunkRows = 512;

}  // namespace

void Timeline::Append(Wave rows, int64_t watermark) {
  while (!settled_.empty() && settled_.front().End() <= held_) settled_.pop_front();
  saved_before_ = std::max(saved_before_, FirstKept());
  settled_log_.DropBefore(FirstKept());
  fresh_log_.Clear();
  held_ = kNever;
  ++steps_;

  for (Batch& batch : rows) batch.provenance = {};
  fresh_ = rows.empty() ? Batch() : unsettled_.InOrder(rows).Detach();
  count_ += static_cast<int64_t>(fresh_.rows);
  Wave due = unsettled_.TakeBefore(watermark);
  if (fresh_.rows > 0) {
    const size_t early = unsettled_.CountBefore(fresh_, watermark);
    if (early > 0) due.push_back(fresh_.Slice(0, early));
    unsettled_.Add({fresh_.Slice(early, fresh_.rows - early)});
  }
  const auto overlap = [&](const Batch& a, const Batch& b) {
    return unsettled_.TimesOf(a).back() > unsettled_.TimesOf(b).front();
  };
  if (std::ranges::adjacent_find(due, overlap) != due.end()) due = {unsettled_.InOrder(due)};
  for (Batch& batch : due) Settle(std::move(batch));
}

void Timeline::Settle(Batch rows) {
  Chunk last{settled_count_, std::move(rows)};
  settled_count_ = last.End();
  const size_t alone = last.rows.rows;
  while (alone < kFullChunkRows && !settled_.empty() &&
         settled_.back().rows.rows < std::min(2 * last.rows.rows, kFullChunkRows)) {
    last = {settled_.back().first, Batch::Concat(std::array{std::move(settled_.back().rows), std::move(last.rows)})};
    settled_.pop_back();
  }
  if (last.rows.rows > alone) last.rows = last.rows.Detach();
  settled_.push_back(std::move(last));
}

int64_t Timeline::RankOf(int64_t time) const {
  const auto chunk = std::ranges::partition_point(
      settled_, [&](const Chunk& one) { return time == kNever || unsettled_.TimesOf(one.rows).back() < time; });
  if (chunk != settled_.end()) return chunk->first + static_cast<int64_t>(unsettled_.CountBefore(chunk->rows, time));
  size_t more = 0;
  for (const SortedRuns::Run& run : unsettled_.Runs()) more += unsettled_.CountBefore(run.rows, time);
  return settled_count_ + static_cast<int64_t>(more);
}

std::deque<Timeline::Chunk>::const_iterator Timeline::ChunkOf(int64_t rank) const {
  TR_CHECK(rank >= FirstKept());
  return std::ranges::partition_point(settled_, [&](const Chunk& chunk) { return chunk.End() <= rank; });
}

int64_t Timeline::TimeAt(int64_t rank) const {
  if (rank < settled_count_) {
    const auto chunk = ChunkOf(rank);
    return unsettled_.TimesOf(chunk->rows)[rank - chunk->first];
  }
  int64_t least = kNever;
  int64_t most = kDawn;
  for (const SortedRuns::Run& run : unsettled_.Runs()) {
    least = std::min(least, unsettled_.TimesOf(run.rows).front());
    most = std::max(most, unsettled_.TimesOf(run.rows).back());
  }
  while (least < most) {
    const int64_t middle = std::midpoint(most, least);  // Rounds up.
    if (RankOf(middle) <= rank) {
      least = middle;
    } else {
      most = middle - 1;
    }
  }
  return least;
}

std::vector<size_t> Timeline::CutRuns(int64_t rank) const {
  const int64_t time = rank < count_ ? TimeAt(rank) : kNever;
  std::vector<size_t> cuts;
  auto ties = static_cast<size_t>(rank - settled_count_);
  for (const SortedRuns::Run& run : unsettled_.Runs()) {
    const std::span<const int64_t> times = unsettled_.TimesOf(run.rows);
    ties -= cuts.emplace_back(std::ranges::lower_bound(times, time) - times.begin());
  }
  for (size_t i = 0; i < cuts.size(); ++i) {
    const std::span<const int64_t> rest = unsettled_.TimesOf(unsettled_.Runs()[i].rows).subspan(cuts[i]);
    const size_t taken = std::min<size_t>(ties, std::ranges::upper_bound(rest, time) - rest.begin());
    cuts[i] += taken;
    ties -= taken;
  }
  return cuts;
}

Batch Timeline::Read(int64_t from, int64_t to) const {
  Wave parts;
  for (auto chunk = ChunkOf(from); chunk != settled_.end() && chunk->first < to; ++chunk) {
    const int64_t begin = std::max(from, chunk->first);
    parts.push_back(chunk->rows.Slice(begin - chunk->first, std::min(to, chunk->End()) - begin));
  }
  if (to <= settled_count_) return Batch::Concat(parts);
  const std::vector<size_t> begins = CutRuns(std::max(from, settled_count_));
  const std::vector<size_t> ends = CutRuns(to);
  for (size_t i = 0; i < begins.size(); ++i) {
    if (begins[i] < ends[i]) parts.push_back(unsettled_.Runs()[i].rows.Slice(begins[i], ends[i] - begins[i]));
  }
  return unsettled_.InOrder(parts);
}

size_t Timeline::FreshBefore(int64_t former_rank) const {
  if (fresh_.rows == 0) return 0;
  const std::span<const int64_t> times = unsettled_.TimesOf(fresh_);
  const auto is_before = [&](int64_t time) {
    const int64_t next = time == kNever ? time : time + 1;
    return RankOf(next) - static_cast<int64_t>(unsettled_.CountBefore(fresh_, next)) < former_rank;
  };
  return is_before(times.front()) ? std::ranges::partition_point(times, is_before) - times.begin() : 0;
}

size_t Timeline::CountBytes() const {
  size_t bytes = unsettled_.CountBytes();
  for (const Chunk& chunk : settled_) bytes += CountBatchBytes(chunk.rows);
  return bytes;
}

void Timeline::SaveHead(ByteWriter& out) const {
  for (const int64_t number : {FirstKept(), count_, held_, steps_}) out.Put(number);
  unsettled_.SaveHead(out);
}

void Timeline::RestoreHead(ByteReader& in) {
  for (int64_t* number : {&settled_count_, &count_, &held_, &steps_}) *number = in.Get<int64_t>();
  unsettled_.RestoreHead(in);
}

void Timeline::Load(const SavedParts& saved, Parallel& /*workers*/) {
  settled_log_.Load(saved, [&](const Batch& batch, int64_t last) {
    if (last < settled_count_) return;
    const auto kept = static_cast<size_t>(last + 1 - settled_count_);
    Settle(batch.Slice(batch.rows - kept, kept));
  });
  unsettled_.Load(saved);
  fresh_log_.Load(saved, [&](Batch batch, int64_t /*last*/) { fresh_ = std::move(batch); });
}

void Timeline::Track(DeltaSink& sink) {
  unsettled_.Track(sink);
  settled_log_.Track(sink);
  fresh_log_.Track(sink);
  saved_before_ = settled_count_;
}

size_t Timeline::CountUnsaved() const {
  return settled_count_ - saved_before_ + unsettled_.CountUnsaved() + (fresh_.rows > fresh_log_.Rows() ? 1 : 0);
}

void Timeline::Flush(size_t most, Parallel& /*workers*/) {
  while (const size_t count =
             std::min<size_t>({most, static_cast<size_t>(settled_count_ - saved_before_), BatchLog::kPartRows})) {
    const int64_t from = std::exchange(saved_before_, saved_before_ + static_cast<int64_t>(count));
    settled_log_.Append(Read(from, saved_before_), saved_before_ - 1);
    most -= count;
  }
  const bool reaches_fresh = most > unsettled_.CountUnsaved();
  unsettled_.Flush(most);
  if (reaches_fresh && fresh_.rows > fresh_log_.Rows()) fresh_log_.Append(fresh_, 0);
}

}  // namespace tailrace
