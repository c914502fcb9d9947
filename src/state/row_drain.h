#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "state/row_index.h"
#include "state/spill/evicted_keys.h"

namespace tailrace {

// Takes keys out of a RowIndex with all their rows, in order. Of those on disk, only a portion is in memory at a time.
// Nothing else may use the index while it lives.
class RowDrain {
 public:
  // With enough of the key that sorting seldom follows a pointer.
  struct Key {
    Key(RecordList list, int64_t due);
    bool operator<(const Key& other) const {
      if (time != other.time) return time < other.time;
      if (head[0] != other.head[0]) return head[0] < other.head[0];
      return head[1] != other.head[1] ? head[1] < other.head[1] : rows.Front()->Bytes() < other.rows.Front()->Bytes();
    }

    int64_t time;
    std::array<uint64_t, 2> head{};
    size_t size;
    RecordList rows;
  };

  // The keys that RowIndex::Extract would give, by time and then by their bytes. Without `by_time` only the bytes
  // count, and the limit has to be kNever.
  RowDrain(RowIndex& index, int64_t limit, bool by_time, Parallel& workers);
  RowDrain(const RowDrain&) = delete;
  RowDrain& operator=(const RowDrain&) = delete;
  ~RowDrain();

  // Empty at the end. Their rows are freed by the next call, unless the caller is earlier.
  std::span<Key> Next();
  void Free(std::span<Key> keys) const;
  // Has to be called in the end. It drops the keys that have not been given.
  void Finish();

 private:
  std::vector<Key> Take(std::span<const size_t> groups, bool fetches);
  void Refill();

  RowIndex& index_;
  int64_t limit_;
  bool by_time_;
  Parallel& workers_;
  std::vector<Key> resident_;  // Those that were in memory at the start,
  size_t resident_given_ = 0;
  std::vector<Key> fetched_;  // and those that have been read since.
  std::vector<Key> given_;
  std::vector<std::optional<KeyPlace>> next_on_disk_;  // By key group.
};

}  // namespace tailrace
