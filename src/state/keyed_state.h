#pragma once

#include <map>

#include <atomic>
#include <functional>
#include <memory>
#include "state/pane_table.h"
#include "state/spill/cold_space.h"
#include "state/state_store.h"

namespace tailrace {

// Entries by key and by pane. A pane is a number that says when its entries expire, such as their window, so expiry
// drops whole tables and needs no timer per key. A shard is a range of key groups; one task at a time works on it.
// It is saved in a part for each pane and key group, so any number of shards can load it.
class KeyedState final : public Container, private Spillable {
 public:
  using Panes = std::map<int64_t, PaneTable>;

  enum class Keeping : uint8_t {
    kInMemory,
    kInOrder,   // Also after a restore, a pane lists its entries as they came. It has one shard, and a part for each
                // pane.
    kSpilling,  // The operator keeps no pointer to an entry from one wave to the next.
  };

  KeyedState(EntryLayout layout, size_t shards, Keeping keeping = Keeping::kInMemory);

  const EntryLayout& Layout() const { return layout_; }
  size_t Shards() const { return shards_.size(); }
  size_t ShardOf(const int64_t* key) const { return KeyGroupOf(key) * shards_.size() / kKeyGroups; }

  // Panes are removed only by Tidy and DropBefore.
  Panes& PanesOf(size_t shard) { return shards_[shard]; }
  // Creates the pane if need be.
  PaneTable& Table(size_t shard, int64_t pane) { return shards_[shard].try_emplace(pane, layout_).first->second; }
  // See PaneTable::Find.
  Entry Find(size_t shard, int64_t pane, const int64_t* key) const;
  // After erasing from a pane: drops it if it is empty. Its entries may move.
  void Tidy(size_t shard, int64_t pane);
  void DropBefore(size_t shard, int64_t limit);

  // kNever if there is none.
  int64_t FirstPane() const;
  // The panes before `limit` can be more than one wave should carry. This is how far to go for a start.
  // Only the first pane of a portion can be spilled.
  struct Portion {
    int64_t limit;
    size_t entries;
  };
  Portion NextPortion(int64_t limit) const;

  // Whether some entries of a pane are on disk, so that they may not all fit in memory.
  bool IsSpilled(int64_t pane) const;
  // Hands over the first pane, which is then to be dropped, in pieces: some entries for each shard. All keys of a piece
  // are less than those of the next.
  using TakePiece = std::function<void(std::span<const std::vector<Entry>>)>;
  void ReadSpilled(int64_t pane, Parallel& workers, const TakePiece& take);

  size_t CountEntries() const override;
  size_t CountBytes() const override;
  void Load(const SavedParts& saved, Parallel& workers) override;
  void Track(DeltaSink& sink) override;
  size_t CountUnsaved() const override;
  void Flush(size_t most, Parallel& workers) override;
  void SpillTo(Spiller& spiller) override;

 private:
  static constexpr size_t kPortionEntries = size_t{1} << 15;

  void Drop(size_t shard, Panes::iterator pane);
  PaneTable::Destination DestinationOf(int64_t pane) const { return {*sink_, pane, keeping_ != Keeping::kInOrder}; }
  size_t CountUnsaved(size_t shard) const;
  size_t ResidentBytes() const override;
  void Evict(double share, Parallel& workers) override;
  ColdEntries& ColdOf(PaneTable& table);

  EntryLayout layout_;
  Keeping keeping_;
  DeltaSink* sink_ = nullptr;
  std::unique_ptr<ColdSpace> cold_;
  std::atomic<int64_t> spilled_tables_ = 0;
  std::vector<Panes> shards_;
};

}  // namespace tailrace
