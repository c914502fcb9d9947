#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "operators/operator.h"
#include "plan/nodes.h"
#include "state/record_list.h"

namespace tailrace {

// The ranks from `begin` up to `end`.
struct RankRange {
  bool operator==(const RankRange&) const = default;
  int64_t Size() const { return end - begin; }

  int64_t begin = 0;
  int64_t end = 0;
};

// The ranks that a TopNode wants: above `skip`, up to and with `last`.
struct TopBounds {
  // No rank gets this far, and adding a weight to it does not overflow.
  static constexpr int64_t kUnbounded = int64_t{1} << 61;

  explicit TopBounds(const TopNode& node);

  bool IsBounded() const { return last < kUnbounded; }
  bool Holds(int64_t rank) const { return rank > skip && rank <= last; }
  // Those that are wanted among `count` ranks from `first` on.
  RankRange Clip(int64_t first, int64_t count) const {
    const RankRange range{std::max(first, skip + 1), std::min(first + count, last + 1)};
    return range.Size() > 0 ? range : RankRange();
  }

  int64_t skip;
  int64_t last;
  bool numbers;  // row_number: each copy of each row has a rank of its own.
  bool dense;
  bool gives_rank;
  size_t order_size;
};

// Makes batches of stored rows and their ranks. The records must last until Finish.
class RankedRows {
 public:
  RankedRows(const RowFormat& format, bool gives_rank) : format_(format), gives_rank_(gives_rank) {}

  // For the rows that are added from now on. Either all have an instant or none.
  void SetInstant(int64_t instant) { instant_ = instant; }
  void Add(const Record& row, int64_t rank, int64_t weight);
  // A copy of the row for each rank. The range may be empty or inverted.
  void AddNumbered(const Record& row, RankRange ranks, int64_t sign);
  size_t Rows() const { return batches_.size() * kBatchRows + records_.size(); }
  Wave Finish();

 private:
  void Cut();

  const RowFormat& format_;
  bool gives_rank_;
  std::vector<const Record*> records_;
  std::vector<int64_t> ranks_;
  std::vector<int64_t> weights_;
  std::optional<int64_t> instant_;
  std::vector<int64_t> instants_;
  Wave batches_;
};

// Ranks the rows of a partition up to `end`, and adds the wanted ones to `out`, which has Add and AddNumbered.
// `taken` ranks went to earlier rows, none of them a peer of these. Gives the number taken afterwards.
template <typename Out>
int64_t RankInOrder(const TopBounds& bounds, const RowFormat& format, RecordList::Iterator at,
                    const RecordList::Iterator& end, int64_t taken, Out& out) {
  std::string_view peers;
  for (int64_t rank = 0; at != end; ++at) {
    const Record& row = **at;
    const bool is_peer = !bounds.numbers && rank != 0 && row.Bytes().starts_with(peers);
    if (!is_peer) rank = taken + 1;
    if (rank > bounds.last) break;
    taken = bounds.dense ? rank : taken + row.weight;
    if (bounds.numbers) {
      out.AddNumbered(row, bounds.Clip(rank, row.weight), 1);
      continue;
    }
    if (!is_peer) peers = format.Prefix(row, bounds.order_size);
    if (rank > bounds.skip) out.Add(row, rank, row.weight);
  }
  return taken;
}

}  // namespace tailrace
