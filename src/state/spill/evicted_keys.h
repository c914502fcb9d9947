#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/calendar.h"
#include "state/spill/cold_space.h"
#include "state/spill/key_filter.h"

namespace tailrace {

// Where a key comes in an order by time and then by bytes.
struct KeyPlace {
  auto operator<=>(const KeyPlace&) const = default;

  int64_t time = 0;
  std::string key;
};

// The keys of one key group that are on disk, each with a value and perhaps a timer. On disk those are
//
//   2 * group | key -> value           2 * group + 1 | time | key -> nothing
//
// A key that is *fetched* is in the owner's hands again, but its copy stays, so it need not be written back unless it
// has changed. The owner always evicts all its keys of the group at once.
class EvictedKeys {
 public:
  using Reader = absl::FunctionRef<void(std::string_view key, std::string_view value)>;
  class Eviction;

  EvictedKeys(ColdSpace& space, size_t key_group);

  // False if the key is certainly not among them.
  bool MayHold(std::string_view key, uint64_t hash) const {
    return count_ > 0 && filter_.MayHold(hash) && !IsFetched(key);
  }
  // The same, but it reads only what does not change within a step.
  bool MayEverHold(uint64_t hash) const { return filter_.MayHold(hash); }
  // Under which the space has its value.
  std::string NameOf(std::string_view key) const { return std::string(1, values_).append(key); }
  static std::string_view KeyIn(std::string_view name) { return name.substr(1); }
  // For a key that was looked up there, with what was found. False if there is nothing for the owner to take.
  bool NoteFetched(std::string_view key, std::optional<std::string_view> value);
  void Fetch(std::string_view key, Reader read);
  void FetchAll(Reader read);

  // No key has an earlier timer.
  int64_t FirstTimer() const { return first_timer_; }
  // These two take some keys off the disk for good, in order, and say where the next is. Nothing if none is left.
  // The first may also give keys whose timer has been replaced. The second is for just before EraseAll.
  std::optional<KeyPlace> TakeDue(int64_t limit, size_t most_keys, Reader read);
  std::optional<KeyPlace> TakeNext(size_t most_keys, Reader read);
  void EraseAll();

  size_t Count() const { return count_; }
  // The memory that the next eviction frees.
  size_t FetchedBytes() const { return fetched_bytes_; }

 private:
  static constexpr uint64_t kNoValue = 0;

  bool IsFetched(std::string_view key) const { return fetched_.contains(absl::string_view(key.data(), key.size())); }
  std::string TimerName(int64_t time, std::string_view key) const;
  void ScanValues(std::string_view from, const std::function<bool(std::string_view, std::string_view)>& visit) const;

  ColdSpace& space_;
  char values_;
  size_t count_ = 0;  // Without those that are fetched.
  KeyFilter filter_;
  size_t filtered_ = 0;                                 // How many were added to it.
  absl::flat_hash_map<std::string, uint64_t> fetched_;  // With a hash of the value on disk.
  size_t fetched_bytes_ = 0;
  int64_t first_timer_ = kNever;
  std::string timers_from_;  // The name of the first timer, or less. Erased ones before it are slow to pass.
  std::string taken_to_;     // For TakeNext.
};

// Writes out the keys that the owner has. It may free them once Finish has returned.
class EvictedKeys::Eviction {
 public:
  explicit Eviction(EvictedKeys& keys) : keys_(keys) {}

  // Ascending by key. `timer` may be kNever.
  void Add(std::string_view key, uint64_t hash, std::string_view value, int64_t timer);
  // A key that was fetched and has not been added is erased.
  void Finish();

 private:
  void WriteIfFull();

  EvictedKeys& keys_;
  Delta delta_;
  std::vector<uint64_t> hashes_;
  std::vector<std::string> timers_;
  std::vector<uint64_t*> kept_;
  int64_t first_timer_ = kNever;
};

}  // namespace tailrace
