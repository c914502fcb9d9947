#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/recovery/options.h"
#include "engine/recovery/records.h"
#include "storage/checkpoint_store.h"

namespace tailrace {

class Checkpointer;

// Makes a store part of every checkpoint for as long as this lives. It has to outlive the store.
class KeptState {
 public:
  KeptState(Checkpointer& checkpointer, int64_t owner);
  KeptState(const KeptState&) = delete;
  KeptState& operator=(const KeptState&) = delete;
  ~KeptState();

  // For a store that is empty. Any before it is forgotten.
  void Track(StateStore& state);
  void Restore(StateStore& state, const Image& image, Parallel& workers);

 private:
  Checkpointer& checkpointer_;
  int64_t owner_;
  std::unique_ptr<StateHome> home_;
};

// For tailrace.checkpoints. Durations are in microseconds.
struct CheckpointFacts {
  uint64_t number = 0;
  int64_t step = 0;
  int64_t time = 0;
  std::optional<CheckpointStore::Sizes> sizes;  // Unknown for that of an earlier run, as are the next.
  int64_t longest_pause = 0;
  int64_t duration = 0;
};

// Writes the changed entries of the kept stores a round at a time, between steps, and then commits them in the
// background. See Container.
class Checkpointer {
 public:
  Checkpointer(const DataFolder& folder, const DataOptions& options, Parallel& workers);
  ~Checkpointer();

  CheckpointStore& Store() { return store_; }
  Lane& GetLane() { return lane_; }
  void NoteOpened(const Image& image);

  // True if nothing is left to write, so that the checkpoint can be cut before the next step.
  bool WriteRound();
  void WriteAll();

  // Both run on the lane.
  struct Around {
    std::function<void()> before;
    std::function<void()> after;
  };
  // Adds the heads to the image. All entries have been written.
  void Commit(Image image, uint64_t journal, Around around);
  bool IsCommitting() const { return !lane_.IsDone(commit_ticket_); }

  // The newest, oldest first.
  std::vector<CheckpointFacts> History() const;

 private:
  friend class KeptState;

  size_t CountUnsaved() const;
  void WritePortion(size_t most);

  const DataOptions& options_;
  Parallel& workers_;
  Lane lane_;
  CheckpointStore store_;
  std::map<int64_t, StateStore*> kept_;
  uint64_t commit_ticket_ = 0;

  // Of the checkpoint under way.
  std::optional<int64_t> begun_at_;
  int64_t round_begun_at_ = 0;
  int64_t longest_pause_ = 0;
  size_t least_unsaved_ = SIZE_MAX;
  size_t stalls_ = 0;

  mutable std::mutex mutex_;
  std::deque<CheckpointFacts> history_;
};

}  // namespace tailrace
