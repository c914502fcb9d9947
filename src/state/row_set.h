#pragma once

#include <optional>

#include "base/calendar.h"
#include "state/keyed_state.h"

namespace tailrace {

// A Z-set: each distinct row with its net weight. Rows whose weight returns to zero are gone.
class RowSet final : public Container {
 public:
  // Rows can be taken out in the order of `pane_column`, a time that is never NULL.
  explicit RowSet(std::vector<Type> types, std::optional<size_t> pane_column = std::nullopt);

  void Apply(const Batch& changes);
  bool Empty() const { return state_.FirstPane() == kNever; }
  int64_t FirstPane() const { return state_.FirstPane(); }
  // With weights, by pane and then in the order in which they came.
  Batch Rows();
  // Removes and gives the first rows whose pane is before `limit`: whole panes, about a wave's worth. Empty at last.
  Batch TakeBefore(int64_t limit);

  size_t CountEntries() const override { return state_.CountEntries(); }
  size_t CountBytes() const override { return state_.CountBytes(); }
  void Load(const SavedParts& saved, Parallel& workers) override { state_.Load(saved, workers); }
  void Track(DeltaSink& sink) override { state_.Track(sink); }
  size_t CountUnsaved() const override { return state_.CountUnsaved(); }
  void Flush(size_t most, Parallel& workers) override { state_.Flush(most, workers); }

 private:
  Batch RowsBefore(int64_t limit);

  KeyedState state_;
  Slot<int64_t> weight_;
  std::optional<size_t> pane_column_;
};

// The net effect of some changes.
Batch Consolidate(std::span<const Batch> changes, std::vector<Type> types);

// Each row as often as its weight says, without weights. None is negative.
Batch ExpandWeights(const Batch& batch);

}  // namespace tailrace
