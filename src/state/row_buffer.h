#pragma once

#include "data/batch.h"
#include "state/batch_log.h"
#include "state/state_store.h"

namespace tailrace {

// Rows in the order of their arrival. They have no key, so this is for operators that cannot be split.
class RowBuffer final : public Container {
 public:
  void Append(const Batch& batch);
  size_t Rows() const { return rows_; }
  const Wave& Batches() const { return batches_; }
  // All rows as one batch, leaving none. There are some.
  Batch TakeAll();
  // Likewise as they are stored. There may be none.
  Wave TakeBatches();

  size_t CountEntries() const override { return rows_; }
  size_t CountBytes() const override;
  void Load(const SavedParts& saved, Parallel& workers) override;
  void Track(DeltaSink& sink) override;
  size_t CountUnsaved() const override { return rows_ - saved_rows_; }
  void Flush(size_t most, Parallel& workers) override;

 private:
  Wave batches_;
  size_t rows_ = 0;
  size_t saved_rows_ = 0;
  BatchLog log_{0};
};

}  // namespace tailrace
