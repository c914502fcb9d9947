#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <span>
#include <string>
#include <string_view>

#include "base/parallel.h"
#include "state/delta.h"

namespace tailrace {

class ColdStore;
class Spiller;

// A container, as the spiller sees it. Both are called by Spiller::Relieve, when no operator is at work.
class Spillable {
 public:
  virtual ~Spillable() = default;
  // About how much memory evicting everything would free. It is asked often, so it must not look at entries.
  virtual size_t ResidentBytes() const = 0;
  // Moves about that share of those bytes to disk, the coldest first. At 1, all. No result may depend on what goes
  // when.
  virtual void Evict(double share, Parallel& workers) = 0;
};

// The evicted entries of one container, as keys and values. Until the first write it costs nothing and finds nothing.
// It goes with the process, so what is in here has to be saved like any other entry.
// Any thread may use it. All throw if the disk fails, so an entry is freed only once it has been written.
class ColdSpace {
 public:
  // The spiller turns to `owner` for as long as this lives.
  ColdSpace(Spiller& spiller, Spillable& owner);
  ColdSpace(const ColdSpace&) = delete;
  ColdSpace& operator=(const ColdSpace&) = delete;
  ~ColdSpace();

  // Only the puts and erasures count. It is fastest with ascending keys, and up to a megabyte at once.
  void Write(const Delta& delta);
  // From `from` to before `to`, or to the end if that is empty. Each slows reads for a while, so it is for large
  // ranges.
  void EraseRange(std::string_view from, std::string_view to);
  // Calls found(i, value) for the keys that have a value, in order. A key takes microseconds: see KeyFilter.
  void Get(std::span<const std::string_view> keys, const std::function<void(size_t, std::string_view)>& found) const;
  // Calls visit(key, value) for such a range, ascending, while it returns true. It does not see writes made meanwhile.
  void Scan(std::string_view from, std::string_view to,
            const std::function<bool(std::string_view, std::string_view)>& visit) const;

  // Spiller::Relieve, for a container that is being loaded: between two rounds of its tasks.
  void Relieve() const;

 private:
  friend class Spiller;

  std::string UpperBound(std::string_view to) const;

  Spiller& spiller_;
  Spillable& owner_;
  uint64_t statement_;
  std::list<ColdSpace*>::iterator place_;
  std::string prefix_;
  std::atomic<ColdStore*> store_ = nullptr;
};

}  // namespace tailrace
