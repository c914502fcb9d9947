#include "state/sequencer.h"

#include <algorithm>

#include "data/row_codec.h"
#include "state/due_time.h"

namespace tailrace {

std::span<const int64_t> Sequencer::TimesOf(const Batch& batch) const {
  return {batch.columns[order_[0].column].Values<int64_t>(), batch.rows};
}

void Sequencer::Add(const Batch& batch) {
  if (batch.rows > 0) fresh_.emplace_back(batch).provenance = {};
}

Sequencer::Run Sequencer::MakeRun(std::span<const Batch> parts) const {
  const Batch all = Batch::Concat(parts);
  return {all.Take(SortedRows(all, std::span(order_).first(1))).Detach(), all.rows};
}

Batch Sequencer::TakeBefore(int64_t watermark) {
  const auto is_due = [watermark](int64_t time) { return time < watermark || watermark == kNever; };
  Wave due;
  for (Run& run : runs_) {
    const std::span<const int64_t> times = TimesOf(run.rows);
    if (!is_due(times.front())) continue;
    const size_t count = std::ranges::partition_point(times, is_due) - times.begin();
    due.push_back(run.rows.Slice(0, count));
    run.rows = run.rows.Slice(count, run.rows.rows - count);
    if (run.rows.rows > 0 && run.rows.rows < run.allocated / 2) run = MakeRun({&run.rows, 1});
  }
  std::erase_if(runs_, [](const Run& run) { return run.rows.rows == 0; });

  Wave waiting;
  for (Batch& batch : std::exchange(fresh_, {})) {
    const std::span<const int64_t> times = TimesOf(batch);
    RowList later;
    for (uint32_t row = 0; row < times.size(); ++row) {
      if (!is_due(times[row])) later.push_back(row);
    }
    if (later.size() == batch.rows) {
      waiting.push_back(std::move(batch));
      continue;
    }
    if (!later.empty()) waiting.push_back(batch.Take(later));
    due.push_back(batch.Without(later));
  }
  if (!waiting.empty()) {
    // Runs merge like the digits of a binary counter, so a row is copied O(log n) times.
    for (size_t rows = CountRows(waiting); !runs_.empty() && runs_.back().rows.rows <= 2 * rows; runs_.pop_back()) {
      rows += runs_.back().rows.rows;
      waiting.insert(waiting.begin(), std::move(runs_.back().rows));
    }
    runs_.push_back(MakeRun(waiting));
  }

  if (due.empty()) return {};
  const Batch all = Batch::Concat(std::exchange(due, {}));
  const RowList order = SortedRows(all, order_);
  return std::ranges::is_sorted(order) ? all : all.Take(order);
}

size_t Sequencer::Rows() const {
  size_t rows = CountRows(fresh_);
  for (const Run& run : runs_) rows += run.rows.rows;
  return rows;
}

int64_t Sequencer::FirstTime() const {
  int64_t first = kNever;
  for (const Run& run : runs_) first = std::min(first, TimesOf(run.rows).front());
  for (const Batch& batch : fresh_) first = std::min(first, std::ranges::min(TimesOf(batch)));
  return runs_.empty() && fresh_.empty() ? kNever : BeforeTheEnd(first);
}

void Sequencer::Save(ByteWriter& out) const {
  out.Put<uint64_t>(runs_.size() + fresh_.size());
  for (const Run& run : runs_) PutBatch(out, run.rows);
  for (const Batch& batch : fresh_) PutBatch(out, batch);
}

void Sequencer::Restore(ByteReader& in) {
  for (auto left = in.Get<uint64_t>(); left > 0; --left) fresh_.push_back(GetBatch(in));
}

}  // namespace tailrace
