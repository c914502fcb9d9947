#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "state/state_store.h"
#include "storage/data_folder.h"
#include "storage/lane.h"
#include "storage/state_map.h"

namespace tailrace {

// The file `checkpoint`. Replacing it is what commits one.
struct Manifest {
  static auto Members(auto& self) {
    return std::tie(self.number, self.journal, self.census, self.image, self.files, self.merged_bytes);
  }

  uint64_t number = 0;
  uint64_t journal = 0;  // The first file of the journal that comes after it.
  Census census;
  std::string image;  // All that is not an entry of a container. Only the engine knows what it says.
  std::vector<StateFileInfo> files;
  uint64_t merged_bytes = 0;  // What the last merge wrote.
};

struct StoreOptions {
  bool has_threads = true;
  uint64_t slack_bytes = 16 << 20;  // Outdated entries are left alone up to this much.
};

// Deltas are appended to a state file as they come, and count once a manifest includes them. When most of what the
// files hold is outdated, they are merged into one, in the background.
class CheckpointStore {
 public:
  struct Sizes {
    uint64_t written = 0;  // Since the checkpoint before.
    uint64_t total = 0;
  };

  // Opens the last checkpoint, and removes what it does not name. The lane must be idle before this is destroyed.
  CheckpointStore(const DataFolder& folder, Lane& lane, StoreOptions options);
  ~CheckpointStore();

  // Its number is 0 if there is none.
  const Manifest& Last() const { return last_; }
  // What a home has saved can be read until FinishLoading. It must not outlive this.
  std::unique_ptr<StateHome> HomeOf(uint64_t owner);
  void FinishLoading() { opened_.reset(); }

  // The rest is for tasks of the lane.
  Sizes Commit(uint64_t journal, Census census, std::string image);
  // Waits for a merge that is under way, and commits its result.
  void FinishMerge();
  // Of the last checkpoint. The manifest goes last, so a copy that was cut short is never taken for whole.
  void CopyTo(const DataFolder& target) const;

 private:
  class Home;

  void Write(ContainerId container, const Delta& delta);
  uint64_t WriteManifest();
  uint64_t TotalBytes() const;
  bool IsWorthMerging() const;
  void StartMerge();
  void AdoptMerge();
  void RemoveUnnamedFiles() const;

  const DataFolder& folder_;
  Lane& lane_;
  StoreOptions options_;
  Manifest last_;
  std::optional<SavedState> opened_;
  StateMap map_;
  StateFileInfo open_file_;
  std::optional<StateFileWriter> writer_;

  std::optional<uint64_t> merge_ticket_;
  StateFileInfo merged_;  // The merge's until it is done. It takes the place of the files with lower numbers.
  Census merged_census_;  // What went into it.
  std::atomic<bool> is_closing_ = false;
  Lane merge_lane_;
};

}  // namespace tailrace
