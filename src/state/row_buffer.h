#pragma once

#include "data/batch.h"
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
  void SaveHead(ByteWriter& out) const override;
  void RestoreHead(ByteReader& in) override;

 private:
  Wave batches_;
  size_t rows_ = 0;
};

}  // namespace tailrace
