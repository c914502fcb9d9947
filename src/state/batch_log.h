#pragma once

#include <functional>
#include <map>

#include "data/batch.h"
#include "state/delta.h"

namespace tailrace {

// The saved rows of a container that only appends them and lets them expire. Each batch comes with its *last*: the
// greatest time or rank in it. A part is dropped once all its rows have expired, so the container has to skip some that
// it loads.
//
//   part:  its number, as the pane | the log's group
//   entry: the number of rows before it in the part -> last | batch
class BatchLog {
 public:
  // No batch should have more.
  static constexpr size_t kPartRows = size_t{1} << 15;

  // The logs of one container have different groups.
  explicit BatchLog(uint32_t group) : group_(group) {}

  // Calls take(batch, last) for each, the oldest first.
  void Load(const SavedParts& saved, const std::function<void(Batch, int64_t)>& take);
  void Track(DeltaSink& sink) { sink_ = &sink; }

  void Append(const Batch& batch, int64_t last);
  void DropBefore(int64_t limit);
  void Clear();
  // With those that have expired and are still there.
  size_t Rows() const { return rows_; }

 private:
  struct Part {
    size_t rows = 0;
    int64_t last = INT64_MIN;
  };

  void NoteAppended(Part& part, size_t rows, int64_t last);
  void DropIf(const std::function<bool(const Part&)>& is_spent);

  uint32_t group_;
  DeltaSink* sink_ = nullptr;
  std::map<int64_t, Part> parts_;
  size_t rows_ = 0;
  int64_t least_last_ = INT64_MAX;  // Or less.
};

// About how much memory the rows take.
size_t CountBatchBytes(const Batch& batch);

}  // namespace tailrace
