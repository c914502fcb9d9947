#include "state/row_buffer.h"

#include <algorithm>
#include <array>
#include <utility>

namespace tailrace {

void RowBuffer::Append(const Batch& batch) {
  constexpr size_t kFullBatchRows = 512;
  if (batch.rows == 0) return;
  rows_ += batch.rows;
  Batch last = batch;
  last.provenance = {};
  // Small batches merge like the digits of a binary counter, so that a row is copied only a few times.
  while (!batches_.empty() && batches_.back().rows <= last.rows && batches_.back().rows < kFullBatchRows) {
    last = Batch::Concat(std::array{std::move(batches_.back()), std::move(last)});
    batches_.pop_back();
  }
  batches_.push_back(last.Detach());
}

Batch RowBuffer::TakeAll() { return Batch::Concat(TakeBatches()); }

Wave RowBuffer::TakeBatches() {
  rows_ = saved_rows_ = 0;
  log_.Clear();
  return std::exchange(batches_, {});
}

size_t RowBuffer::CountBytes() const {
  size_t bytes = 0;
  for (const Batch& batch : batches_) bytes += CountBatchBytes(batch);
  return bytes;
}

void RowBuffer::Load(const SavedParts& saved, Parallel& /*workers*/) {
  log_.Load(saved, [&](const Batch& batch, int64_t /*last*/) { Append(batch); });
}

void RowBuffer::Track(DeltaSink& sink) {
  log_.Track(sink);
  saved_rows_ = rows_;
}

void RowBuffer::Flush(size_t most, Parallel& /*workers*/) {
  const size_t goal = saved_rows_ + std::min(most, CountUnsaved());
  size_t first = rows_;  // The number of rows before the batch.
  auto batch = batches_.end();
  while (first > saved_rows_) first -= (--batch)->rows;
  while (saved_rows_ < goal) {
    const size_t count = std::min({goal - saved_rows_, first + batch->rows - saved_rows_, BatchLog::kPartRows});
    log_.Append(batch->Slice(saved_rows_ - first, count), 0);
    saved_rows_ += count;
    if (saved_rows_ == first + batch->rows) first += batch++->rows;
  }
}

}  // namespace tailrace
