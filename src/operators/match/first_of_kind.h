#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>

namespace tailrace {

// Finds equal items in a list that is being made. There are mostly so few that hashing would not pay.
class FirstOfKind {
 public:
  void Clear() {
    if (!by_hash_.empty()) by_hash_.clear();
  }

  // An earlier item that equals `item`, or else `item`. If two hashes collide it may miss one, which only costs time.
  template <typename Equal, typename Hash>
  size_t Find(size_t item, const Equal& equals_item, const Hash& hash_of_item) {
    for (size_t earlier = 0; earlier < std::min(item, kScanned); ++earlier) {
      if (equals_item(earlier)) return earlier;
    }
    if (item < kScanned) return item;
    const size_t known = by_hash_.try_emplace(hash_of_item(), item).first->second;
    return known < item && equals_item(known) ? known : item;
  }

 private:
  static constexpr size_t kScanned = 8;

  absl::flat_hash_map<uint64_t, size_t> by_hash_;
};

}  // namespace tailrace
