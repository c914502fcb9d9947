#pragma once

#include <vector>

#include "base/calendar.h"
#include "data/sort.h"
#include "state/state_store.h"

namespace tailrace {

// Holds rows until a watermark passes their time, and gives them in order. Rows that are released in the step in which
// they come are sorted once. The others wait in sorted runs, of which there are O(log n).
class Sequencer final : public Container {
 public:
  // The first key is the time, which ascends and is never NULL. Rows that tie in all keys stay in order of arrival.
  explicit Sequencer(std::vector<SortKey> order) : order_(std::move(order)) {}

  void Add(const Batch& batch);
  // The rows before `watermark`, in order. If there are none, the batch has no columns either.
  // To be called in every step: until then, new rows keep their input blocks alive.
  Batch TakeBefore(int64_t watermark);

  size_t Rows() const;
  // kNever if there are no rows.
  int64_t FirstTime() const;

  size_t CountEntries() const override { return Rows(); }
  void Save(ByteWriter& out) const override;
  void Restore(ByteReader& in) override;

 private:
  struct Run {
    Batch rows;        // By time, then by arrival.
    size_t allocated;  // How many it had at first. A slice keeps the memory of them all.
  };

  std::span<const int64_t> TimesOf(const Batch& batch) const;
  Run MakeRun(std::span<const Batch> parts) const;

  std::vector<SortKey> order_;
  std::vector<Run> runs_;  // The oldest first.
  Wave fresh_;
};

}  // namespace tailrace
