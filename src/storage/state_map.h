#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "storage/state_file.h"

namespace tailrace {

// The containers that exist at a checkpoint, each with its number of entries.
using Census = std::map<ContainerId, uint64_t>;

// Where in the state files the deltas of each part are.
class StateMap {
 public:
  struct Extent {
    uint64_t file;
    uint64_t offset;
    uint64_t size;
    uint64_t count;
  };
  using Parts = std::map<PartId, std::vector<Extent>>;

  void Add(uint64_t file, const DeltaEntry& delta);
  void KeepOnly(const Census& census);
  const std::map<ContainerId, Parts>& Containers() const { return containers_; }

  // What the entries would take in a file that had nothing else, if all of a container's were of one size.
  // A large value and its patches count as one entry, so they are taken to be no smaller than at the last merge.
  uint64_t EstimateLiveBytes(const Census& census, uint64_t merged_file, const Census& merged_census) const;
  // Those that a merge would do away with.
  uint64_t CountSurplusExtents() const;

 private:
  std::map<ContainerId, Parts> containers_;
};

// The state of one checkpoint, open for reading from any thread.
class SavedState {
 public:
  SavedState(const DataFolder& folder, const std::vector<StateFileInfo>& files, const Census& census);

  const StateMap& Map() const { return map_; }
  std::vector<PartId> PartsOf(ContainerId container) const;
  void Read(ContainerId container, PartId part, const std::function<void(std::string_view)>& take) const;

 private:
  std::map<uint64_t, FrameReader> files_;
  StateMap map_;
};

}  // namespace tailrace
