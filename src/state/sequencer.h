#pragma once

#include <functional>
#include <vector>

#include "base/calendar.h"
#include "state/sorted_runs.h"
#include "state/state_store.h"

namespace tailrace {

// Holds rows until a watermark passes their time, and gives them in order. Rows that are released in the step in which
// they come are sorted once. The others wait in sorted runs.
class Sequencer final : public Container {
 public:
  // The first key is the time, which ascends and is never NULL. Rows that tie in all keys stay in order of arrival.
  explicit Sequencer(std::vector<SortKey> order) : order_(std::move(order)), waiting_(order_[0].column) {}

  void Add(const Batch& batch);
  // The rows before `watermark`, in order. If there are none, the batch has no columns either.
  // To be called in every step: until then, new rows keep their input blocks alive.
  Batch TakeBefore(int64_t watermark);
  // Likewise, but about `most` rows at a time. It gives the last of them, and hands the others to `take` with the
  // watermark that they are all before.
  Batch TakeInPieces(int64_t watermark, size_t most, const std::function<void(const Batch&, int64_t)>& take);

  size_t Rows() const { return waiting_.Rows() + CountRows(fresh_); }
  // kNever if there are no rows.
  int64_t FirstTime() const;

  size_t CountEntries() const override { return Rows(); }
  size_t CountBytes() const override { return waiting_.CountBytes(); }
  void SaveHead(ByteWriter& out) const override { waiting_.SaveHead(out); }
  void RestoreHead(ByteReader& in) override { waiting_.RestoreHead(in); }
  void Load(const SavedParts& saved, Parallel& /*workers*/) override { waiting_.Load(saved); }
  void Track(DeltaSink& sink) override;
  size_t CountUnsaved() const override { return waiting_.CountUnsaved() + CountRows(fresh_); }
  void Flush(size_t most, Parallel& workers) override;

 private:
  std::vector<SortKey> order_;
  SortedRuns waiting_;
  Wave fresh_;
};

}  // namespace tailrace
