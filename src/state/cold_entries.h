#pragma once

#include <functional>
#include <string>

#include "state/key_table.h"
#include "state/spill/cold_space.h"
#include "state/spill/key_filter.h"

namespace tailrace {

// The entries of one KeyTable that are on disk. One that is fetched leaves its old copy there, which the table hides.
//
//   the table's number | the key, in ordered bytes  ->  the key | the payload
class ColdEntries {
 public:
  // No other table in the space ever has this number.
  ColdEntries(const EntryLayout& layout, ColdSpace& space, int64_t number);

  // Without those that have been fetched.
  size_t Size() const { return size_; }

  // The table is to forget them.
  void Store(std::span<const Entry> entries);
  // Those with these keys, which may repeat, go into the table.
  void Fetch(std::span<const Entry> keys, KeyTable& table);
  void FetchAll(KeyTable& table);
  // For an entry that is erased from the table.
  void Forget(const int64_t* key);
  // Gives back the room on disk. Nothing else may be called afterwards.
  void Drop();

  // Entries in order of their keys, as they lie on disk.
  struct Stretch {
    Delta entries;
    std::optional<std::string> cut_at;  // The last key, unless it is the last of all.
  };
  // The next after the key `after`, which may be of another table. The table has to be empty.
  Stretch Read(const std::optional<std::string>& after, size_t most);
  // Appends those up to the key `last` to a scratch table.
  void Unpack(const Stretch& stretch, const std::optional<std::string>& last, KeyTable& scratch) const;

 private:
  using Keys = std::vector<std::pair<std::string_view, Entry>>;

  // Ascending. They point into `bytes`.
  Keys SortedKeys(std::span<const Entry> entries, std::string& bytes) const;
  void Revive(std::string_view value, KeyTable& table, Entry key);
  void WriteErasures();

  const EntryLayout& layout_;
  ColdSpace& space_;
  std::string prefix_;
  std::string end_;
  KeyFilter filter_;
  Delta erasures_;
  size_t size_ = 0;
  size_t stored_ = 0;  // Ever.
};

}  // namespace tailrace
