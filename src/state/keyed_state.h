#pragma once

#include <map>

#include "state/key_table.h"
#include "state/state_store.h"

namespace tailrace {

// Entries by key and by pane. A pane is a number that says when its entries expire, such as their window, so expiry
// drops whole tables and needs no timer per key. A shard is a range of key groups; one task at a time works on it.
class KeyedState final : public Container {
 public:
  using Panes = std::map<int64_t, KeyTable>;

  KeyedState(EntryLayout layout, size_t shards) : layout_(std::move(layout)), shards_(std::min(shards, kKeyGroups)) {}

  const EntryLayout& Layout() const { return layout_; }
  size_t Shards() const { return shards_.size(); }
  size_t ShardOf(const int64_t* key) const { return KeyGroupOf(key) * shards_.size() / kKeyGroups; }

  Panes& PanesOf(size_t shard) { return shards_[shard]; }
  // Creates the pane if need be.
  KeyTable& Table(size_t shard, int64_t pane) { return shards_[shard].try_emplace(pane, layout_).first->second; }
  // Null if there is no such entry.
  Entry Find(size_t shard, int64_t pane, const int64_t* key) const;
  // After erasing from a pane: drops it if it is empty. Its entries may move.
  void Tidy(size_t shard, int64_t pane);

  // kNever if there is none.
  int64_t FirstPane() const;
  // The panes before `limit` can be more than one wave should carry. This is how far to go for a start.
  struct Portion {
    int64_t limit;
    size_t entries;
  };
  Portion NextPortion(int64_t limit) const;

  size_t CountEntries() const override;
  // Entries are saved one by one with their hash, so any number of shards can restore them.
  void SaveHead(ByteWriter& out) const override;
  void RestoreHead(ByteReader& in) override;

 private:
  EntryLayout layout_;
  std::vector<Panes> shards_;
};

}  // namespace tailrace
