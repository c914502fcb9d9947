#pragma once

#include <optional>
#include <vector>

#include "operators/match/search.h"
#include "state/key_runs.h"
#include "state/keyed_values.h"

namespace tailrace {

// Rows in order, which are all that are left before a watermark.
struct MatchRelease {
  // What a match is stamped with when a row settles it. With kNothing, the output is by partition alone.
  enum class Stamp : uint8_t { kTime, kArrival, kNothing };
  // kBatchRows of the rows.
  struct Slice {
    size_t first_row = 0;
    PackedRows keys;
    std::optional<KeyRuns> runs;
    std::vector<int64_t> cells;
  };

  Stamp stamp;
  int64_t watermark = kDawn;
  bool ended = false;
  const int64_t* times = nullptr;  // Null unless they matter.
  std::vector<Slice> slices;
};

// For a loop over searches, given those that are left.
void PrefetchSearches(std::span<KeyedValues::Item* const> next);

// One worker's share of a release: it brings the searches of a range of keys up to the watermark.
class RangeSearch {
 public:
  using Item = KeyedValues::Item;

  RangeSearch(const MatchLayout& layout, KeyedValues& searches, MatchRelease& release, MatchWorker& worker)
      : layout_(layout), searches_(searches), release_(release), worker_(worker) {}

  void AddRows(const KeyRange& range);
  // It comes next, and gives the searches that either has looked at.
  std::vector<Item*> PassTime(const KeyRange& range);

 private:
  void Prefetch(const KeyedRow& key, Selection rows, const MatchRelease::Slice& slice) const;
  void AddRowsOfKey(const KeyedRow& key, Selection rows, MatchRelease::Slice& slice);
  void Note(Item& item);
  // Lets time pass for a search, and then does more with it.
  template <typename Work>
  void Visit(Item& item, int64_t time, const Work& work);

  const MatchLayout& layout_;
  KeyedValues& searches_;
  MatchRelease& release_;
  MatchWorker& worker_;
  std::vector<Item*> visited_;
  // The stamp at which a key exceeded the budget. The others get as far, so that all before that comes out.
  int64_t failed_at_ = kNever;
};

}  // namespace tailrace
