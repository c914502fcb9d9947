#pragma once

#include <utility>
#include <vector>

#include "state/row_buffer.h"
#include "state/row_set.h"

namespace tailrace {

// Changes that wait. Those of an append-only input stay in order, and others are netted.
class ChangeBuffer {
 public:
  ChangeBuffer(std::vector<Type> types, bool append_only, StateStore& state)
      : appended_(append_only ? &state.Create<RowBuffer>() : nullptr),
        netted_(append_only ? nullptr : &state.Create<RowSet>(std::move(types))) {}

  void Add(const Wave& wave) {
    for (const Batch& batch : wave) appended_ != nullptr ? appended_->Append(batch) : netted_->Apply(batch);
  }
  bool Empty() const { return appended_ != nullptr ? appended_->Rows() == 0 : netted_->Empty(); }
  // In batches of any size.
  Wave Take() {
    if (Empty()) return {};
    return appended_ != nullptr ? appended_->TakeBatches() : Wave{netted_->TakeBefore(kNever)};
  }

 private:
  RowBuffer* appended_;
  RowSet* netted_;
};

}  // namespace tailrace
