#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "state/delta.h"
#include "storage/data_folder.h"
#include "storage/frame.h"

namespace tailrace {

// A state file has a frame for each delta. Each checkpoint that adds some ends them with an index frame, which lists
// them and points to the index frame before it.
inline constexpr std::string_view kStateFile = "state";

struct ContainerId {
  static auto Members(auto& self) { return std::tie(self.owner, self.place); }
  auto operator<=>(const ContainerId&) const = default;

  uint64_t owner = 0;  // A dataflow, a table or the like. Its number is never used again.
  uint64_t place = 0;
};

struct DeltaEntry {
  static auto Members(auto& self) {
    return std::tie(self.container, self.part.pane, self.part.group, self.replaces, self.count, self.offset, self.size);
  }

  ContainerId container;
  PartId part;
  bool replaces = false;
  uint64_t count = 0;  // If 0, there is no frame.
  uint64_t offset = 0;
  uint64_t size = 0;
};

// As much of a state file as a checkpoint has committed.
struct StateFileInfo {
  static auto Members(auto& self) { return std::tie(self.number, self.size, self.last_index); }

  uint64_t number = 0;
  uint64_t size = 0;
  uint64_t last_index = 0;
};

// In the order in which they were written.
std::vector<DeltaEntry> ReadIndex(const FrameReader& file, const StateFileInfo& info);

class StateFileWriter {
 public:
  // Goes on after what is committed.
  StateFileWriter(const DataFolder& folder, const StateFileInfo& info)
      : folder_(folder), file_(folder.Files(), folder.PathOf(kStateFile, info.number), info.size), info_(info) {}

  DeltaEntry Write(ContainerId container, const Delta& delta);
  // Makes the deltas so far durable, with their index and the file's name.
  const StateFileInfo& Seal();

 private:
  const DataFolder& folder_;
  FrameWriter file_;
  StateFileInfo info_;
  std::vector<DeltaEntry> unlisted_;
};

}  // namespace tailrace
