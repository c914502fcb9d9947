#pragma once

#include <memory>

#include "state/delta.h"
#include "state/key_table.h"

namespace tailrace {

class ColdEntries;

// One shard's entries of one pane: a KeyTable that can be saved and spilled. Until it is, it is no more than the table.
class PaneTable {
 public:
  explicit PaneTable(const EntryLayout& layout);
  ~PaneTable();

  // With the entries on disk.
  size_t Size() const;
  // As in KeyTable. The entries count as changed.
  void FindOrInsert(std::span<const Entry> keys, Entry* found);
  void Erase(Entry entry);
  // All come back from disk. They are only to be read, or erased.
  void ListEntries(std::vector<Entry>& entries);
  // Likewise, in a table that does not spill. Null if there is none.
  Entry Find(const int64_t* key) const { return table_.Find(key); }
  // For an entry of those two that has been given the payload of another.
  void NoteReplaced(Entry entry);

 private:
  friend class KeyedState;
  struct Ledger;
  class Loader;

  // Where its entries are saved. See PatchChains, KeyLayout::Save and SavePayload for their bytes.
  struct Destination {
    uint32_t GroupOf(const int64_t* key) const { return by_key_group ? KeyGroupOf(key) : 0; }

    DeltaSink& sink;
    int64_t pane;
    bool by_key_group;
  };

  Ledger& GetLedger();
  // Gives the number of changes.
  size_t Load(const SavedParts& saved, PartId part);
  void MarkAllSaved();
  size_t CountUnsaved() const;
  void Flush(size_t most, const Destination& to);
  void DropSaved(const Destination& to) const;

  bool IsSpilled() const;
  // About how much memory the entries take that can be evicted, or all of them.
  size_t ResidentBytes() const;
  size_t CountBytes() const;
  // What is tracked has been saved, unless the pane is about to go.
  void Evict(bool with_huge_entries);

  KeyTable table_;
  std::unique_ptr<Ledger> ledger_;  // Once it has saved anything.
  std::unique_ptr<ColdEntries> cold_;
};

}  // namespace tailrace
