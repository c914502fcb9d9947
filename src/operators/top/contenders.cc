#include "operators/top/contenders.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace tailrace {
namespace {

constexpr size_t kMaxHeadSize = 3;

// The rows of a batch, with those of a key together.
struct KeyRuns {
  explicit KeyRuns(std::span<const KeyedRow> keyed);

  RowList firsts;  // A row of each key.
  RowList ends;    // Where its rows end.
  RowList rows;
};

KeyRuns::KeyRuns(std::span<const KeyedRow> keyed) : rows(keyed.size()) {
  constexpr uint32_t kFree = UINT32_MAX;
  RowList slots(std::bit_ceil(4 * keyed.size()), kFree);
  RowList run_of(keyed.size());
  const size_t mask = slots.size() - 1;
  for (uint32_t row = 0; row < keyed.size(); ++row) {
    const auto holds_key = [&](uint32_t run) {
      const KeyedRow& first = keyed[firsts[run]];
      return first.hash == keyed[row].hash && first.Key() == keyed[row].Key();
    };
    size_t slot = keyed[row].hash & mask;
    while (slots[slot] != kFree && !holds_key(slots[slot])) slot = (slot + 1) & mask;
    if (slots[slot] == kFree) {
      slots[slot] = firsts.size();
      firsts.push_back(row);
      ends.push_back(0);
    }
    ++ends[run_of[row] = slots[slot]];
  }
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), uint32_t{0});
  for (uint32_t row = 0; row < keyed.size(); ++row) rows[ends[run_of[row]]++] = row;
}

}  // namespace

// A head may be any start of the order, since rows with equal heads are kept or dropped together. Later entries seldom
// decide, and are not worth packing if they are text.
Contenders::Contenders(const TopNode& node, const RowIndex& index, Cutoff cutoff)
    : bounds_(node), index_(index), cutoff_(std::move(cutoff)) {
  std::vector<SortKey> order = node.ordering.order;
  if (bounds_.numbers) order.insert(order.end(), node.ordering.ties.begin(), node.ordering.ties.end());
  for (; head_size_ < std::min(order.size(), kMaxHeadSize); ++head_size_) {
    if (head_size_ > 0 && index.Format().Types()[order[head_size_].column].GetStorage() == Storage::kText) break;
  }
}

Batch Contenders::Sift(const Batch& batch) const {
  constexpr size_t kPrefetchDistance = 8;
  const PackedRows heads = index_.Format().PackPrefixes(batch, head_size_);
  const auto head = [&](uint32_t row) { return heads.rows[row].record->Bytes(); };
  index_.Fetch(heads.rows);
  KeyRuns runs(heads.rows);
  RowList kept;
  kept.reserve(batch.rows);
  for (size_t run = 0, begin = 0; run < runs.ends.size(); begin = runs.ends[run++]) {
    if (run + kPrefetchDistance < runs.ends.size()) index_.Prefetch(heads.rows[runs.firsts[run + kPrefetchDistance]]);
    const std::span rows = std::span(runs.rows).subspan(begin, runs.ends[run] - begin);
    std::optional<std::string_view> limit;
    if (std::ssize(rows) > bounds_.last && (!bounds_.dense || bounds_.last == 1)) {
      const auto last = rows.begin() + bounds_.last - 1;
      if (bounds_.last > 1) std::ranges::nth_element(rows, last, {}, head);
      limit = head(bounds_.last > 1 ? *last : *std::ranges::min_element(rows, {}, head));
    }
    const std::optional<std::string_view> stored = cutoff_(heads.rows[rows.front()]);
    if (stored && (!limit || *stored < *limit)) limit = stored;
    for (const uint32_t row : rows) {
      // A head that is the start of the limit sorts before it.
      if (!limit || head(row) <= *limit) kept.push_back(row);
    }
  }
  return batch.Take(kept);
}

}  // namespace tailrace
