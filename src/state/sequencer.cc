#include "state/sequencer.h"

#include <algorithm>
#include <utility>

namespace tailrace {

void Sequencer::Add(const Batch& batch) {
  if (batch.rows > 0) fresh_.emplace_back(batch).provenance = {};
}

Batch Sequencer::TakeBefore(int64_t watermark) {
  Wave due = waiting_.TakeBefore(watermark);
  Wave early;
  for (Batch& batch : std::exchange(fresh_, {})) {
    const std::span<const int64_t> times = waiting_.TimesOf(batch);
    RowList later;
    for (uint32_t row = 0; row < times.size() && watermark != kNever; ++row) {
      if (times[row] >= watermark) later.push_back(row);
    }
    if (later.size() == batch.rows) {
      early.push_back(std::move(batch));
      continue;
    }
    if (!later.empty()) early.push_back(batch.Take(later));
    due.push_back(batch.Without(later));
  }
  waiting_.Add(std::move(early));

  if (due.empty()) return {};
  const Batch all = Batch::Concat(std::exchange(due, {}));
  const RowList order = SortedRows(all, order_);
  return std::ranges::is_sorted(order) ? all : all.Take(order);
}

Batch Sequencer::TakeInPieces(int64_t watermark, size_t most, const std::function<void(const Batch&, int64_t)>& take) {
  Batch rows = TakeBefore(watermark);
  while (rows.rows > most) {
    const std::span<const int64_t> times = waiting_.TimesOf(rows);
    const size_t count = std::ranges::upper_bound(times, times[most - 1]) - times.begin();
    if (count == rows.rows) break;
    take(rows.Slice(0, count), times[count]);
    rows = rows.Slice(count, rows.rows - count);
  }
  return rows;
}

int64_t Sequencer::FirstTime() const {
  int64_t first = kNever;
  for (const SortedRuns::Run& run : waiting_.Runs()) first = std::min(first, waiting_.TimesOf(run.rows).front());
  for (const Batch& batch : fresh_) first = std::min(first, std::ranges::min(waiting_.TimesOf(batch)));
  return first;
}

void Sequencer::Track(DeltaSink& sink) {
  waiting_.Add(std::exchange(fresh_, {}));
  waiting_.Track(sink);
}

void Sequencer::Flush(size_t most, Parallel& /*workers*/) {
  waiting_.Add(std::exchange(fresh_, {}));
  waiting_.Flush(most);
}

}  // namespace tailrace
