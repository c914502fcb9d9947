#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "base/parallel.h"
#include "engine/routing/filter_key.h"
#include "engine/routing/range_set.h"

namespace tailrace {

struct Subscription;

// Filters of one shape, by their constants. It finds for each row those whose key admits it.
//
// It is a trie in one hash table. A *path* is the hash of the values that the tests so far have seen, and leads to the
// filters that allow those. A row leaves the trie where there is no such path, where a test fails on it, which all
// filters of that path have to see for themselves, or at the end, where its rank picks among their ranges.
class FilterIndex {
 public:
  struct Match {
    const Subscription* reader;
    uint32_t row;
  };
  using Matches = std::vector<Match>;  // By row.

  explicit FilterIndex(FilterKey shape) : shape_(std::move(shape)) {}

  const FilterKey& Shape() const { return shape_; }
  void Add(const Subscription* reader, const FilterKey& key);
  void Remove(const Subscription* reader, const FilterKey& key);
  const std::vector<const Subscription*>& Members() const { return members_; }

  // For each batch. Nothing if it is cheaper that every filter tries every row.
  std::optional<std::vector<Matches>> Find(const Wave& wave, Parallel& workers);

 private:
  bool FindInBatch(const Batch& batch, Matches& matches) const;

  FilterKey shape_;
  std::vector<const Subscription*> members_;
  absl::flat_hash_map<uint64_t, RangeSet<const Subscription*>> by_path_;
  absl::flat_hash_set<uint64_t> unarranged_;
};

}  // namespace tailrace
