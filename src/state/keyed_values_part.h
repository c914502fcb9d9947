#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include "state/keyed_values.h"
#include "state/patch_chains.h"
#include "state/spill/key_filter.h"

namespace tailrace {

// The items of one key group.
struct KeyedValues::Part {
  class ByTime {
   public:
    // Changes `time`, which is that of the item.
    void Move(Item& item, int64_t& time, int64_t to) {
      if (time == to) return;
      if (time != kNever) items.erase({time, &item});
      time = to;
      if (time != kNever) items.insert({time, &item});
    }

    int64_t First() const { return items.empty() ? kNever : items.begin()->first; }

    absl::btree_set<std::pair<int64_t, Item*>> items;
  };

  Item* Find(std::string_view key) const {
    const auto found = items.find({key.data(), key.size()});
    return found == items.end() ? nullptr : found->second.get();
  }

  absl::flat_hash_map<absl::string_view, std::unique_ptr<Item>> items;
  ByTime timers;
  ByTime holds;

  std::vector<Item*> unsaved;
  Delta delta;  // The erasures that are yet to be written.
  PatchChains chains;

  // On disk, a key leads to its value. One that is fetched leaves its old copy there, which the item hides.
  KeyFilter evicted;
  Delta cold_erasures;
  size_t absent = 0;  // The values on disk that have no item,
  size_t hollow = 0;  // and those that have kept it for its timer or hold.
  size_t huge = 0;    // How many were too large to go, the last time.
};

}  // namespace tailrace
