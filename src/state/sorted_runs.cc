#include "state/sorted_runs.h"

#include <algorithm>

#include <array>
#include "base/calendar.h"

namespace tailrace {

Batch SortedRuns::InOrder(std::span<const Batch> parts) const {
  const Batch all = Batch::Concat(parts);
  return std::ranges::is_sorted(TimesOf(all)) ? all : Sorted(all, {{SortKey{time_}}});
}

size_t SortedRuns::CountBefore(const Batch& sorted, int64_t time) const {
  const std::span<const int64_t> times = TimesOf(sorted);
  return time == kNever ? times.size() : std::ranges::lower_bound(times, time) - times.begin();
}

Batch SortedRuns::Merged(std::span<const Batch> rows) const {
  // A single batch may be a slice of a far larger one, which it would keep alive.
  const Batch all = InOrder(rows);
  return (rows.size() > 1 ? all : all.Take(AllRows(all.rows))).Detach();
}

void SortedRuns::Add(Wave rows) {
  size_t count = CountRows(rows);
  if (count == 0) return;
  const auto merges = [&](const Run& run) { return run.rows.rows <= 2 * count && run.unsaved == run.rows.rows; };
  for (; !runs_.empty() && merges(runs_.back()); runs_.pop_back()) {
    count += runs_.back().rows.rows;
    rows.insert(rows.begin(), std::move(runs_.back().rows));
  }
  runs_.push_back({Merged(rows), count, count});
  if (TimesOf(runs_.back().rows).front() < taken_before_) SaveAgain();
}

Wave SortedRuns::TakeBefore(int64_t time) {
  Wave taken;
  for (auto& [rows, allocated, unsaved] : runs_) {
    const size_t count = CountBefore(rows, time);
    if (count == 0) continue;
    taken.push_back(rows.Slice(0, count));
    rows = rows.Slice(count, rows.rows - count);
    unsaved = std::min(unsaved, rows.rows);
    if (rows.rows == 0 || rows.rows >= allocated / 2) continue;
    rows = rows.Take(AllRows(rows.rows)).Detach();
    allocated = rows.rows;
  }
  if (taken.empty()) return taken;
  std::erase_if(runs_, [](const Run& run) { return run.rows.rows == 0; });

  taken_before_ = std::max(taken_before_, time);
  log_.DropBefore(time);
  // A few rows from the far future can keep many parts from being dropped.
  constexpr size_t kMostWaste = 4;
  if (runs_.empty() || log_.Rows() > kMostWaste * (Rows() + BatchLog::kPartRows)) SaveAgain();
  return taken;
}

size_t SortedRuns::Rows() const {
  size_t rows = 0;
  for (const Run& run : runs_) rows += run.rows.rows;
  return rows;
}

size_t SortedRuns::CountBytes() const {
  size_t bytes = 0;
  for (const Run& run : runs_) bytes += CountBatchBytes(run.rows);
  return bytes;
}

void SortedRuns::Load(const SavedParts& saved) {
  Wave kept;
  log_.Load(saved, [&](const Batch& batch, int64_t /*last*/) {
    const size_t gone = CountBefore(batch, taken_before_);
    if (gone < batch.rows) kept.push_back(batch.Slice(gone, batch.rows - gone));
  });
  Add(std::move(kept));
}

void SortedRuns::Track(DeltaSink& sink) {
  log_.Track(sink);
  for (Run& run : runs_) run.unsaved = 0;
}

size_t SortedRuns::CountUnsaved() const {
  size_t unsaved = 0;
  for (const Run& run : runs_) unsaved += run.unsaved;
  return unsaved;
}

void SortedRuns::Flush(size_t most) {
  for (Run& run : runs_) {
    while (const size_t count = std::min({most, run.unsaved, BatchLog::kPartRows})) {
      const Batch piece = run.rows.Slice(run.rows.rows - run.unsaved, count);
      log_.Append(piece, TimesOf(piece).back());
      run.unsaved -= count;
      most -= count;
    }
  }
  MergeSaved();
}

void SortedRuns::MergeSaved() {
  for (size_t i = 1; i < runs_.size() && runs_[i].unsaved == 0;) {
    if (runs_[i - 1].rows.rows > 2 * runs_[i].rows.rows) {
      ++i;
      continue;
    }
    const Batch both = Merged(std::array{std::move(runs_[i - 1].rows), std::move(runs_[i].rows)});
    runs_[i - 1] = {both, both.rows, 0};
    runs_.erase(runs_.begin() + static_cast<ptrdiff_t>(i));
    i = std::max<size_t>(i - 1, 1);
  }
}

void SortedRuns::SaveAgain() {
  log_.Clear();
  taken_before_ = kDawn;
  for (Run& run : runs_) run.unsaved = run.rows.rows;
}

}  // namespace tailrace
