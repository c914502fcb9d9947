#include "state/row_buffer.h"

#include "data/batch_codec.h"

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
  rows_ = 0;
  return std::exchange(batches_, {});
}

void RowBuffer::SaveHead(ByteWriter& out) const {
  out.Put<uint64_t>(batches_.size());
  for (const Batch& batch : batches_) PutBatch(out, batch);
}

void RowBuffer::RestoreHead(ByteReader& in) {
  for (auto left = in.Get<uint64_t>(); left > 0; --left) batches_.push_back(GetBatch(in));
  rows_ = CountRows(batches_);
}

}  // namespace tailrace
