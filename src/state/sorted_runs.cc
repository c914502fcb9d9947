#include "state/sorted_runs.h"

#include <algorithm>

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

void SortedRuns::Add(Wave rows) {
  size_t count = CountRows(rows);
  if (count == 0) return;
  for (; !runs_.empty() && runs_.back().rows.rows <= 2 * count; runs_.pop_back()) {
    count += runs_.back().rows.rows;
    rows.insert(rows.begin(), std::move(runs_.back().rows));
  }
  const Batch all = Batch::Concat(rows);
  runs_.push_back({all.Take(SortedRows(all, {{SortKey{time_}}})).Detach(), count});
}

Wave SortedRuns::TakeBefore(int64_t time) {
  Wave taken;
  for (auto& [rows, allocated] : runs_) {
    const size_t count = CountBefore(rows, time);
    if (count == 0) continue;
    taken.push_back(rows.Slice(0, count));
    rows = rows.Slice(count, rows.rows - count);
    if (rows.rows == 0 || rows.rows >= allocated / 2) continue;
    rows = rows.Take(AllRows(rows.rows)).Detach();
    allocated = rows.rows;
  }
  std::erase_if(runs_, [](const Run& run) { return run.rows.rows == 0; });
  return taken;
}

size_t SortedRuns::Rows() const {
  size_t rows = 0;
  for (const Run& run : runs_) rows += run.rows.rows;
  return rows;
}

}  // namespace tailrace
