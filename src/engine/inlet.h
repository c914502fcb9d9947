#pragma once

#include "engine/recovery/records.h"
#include "engine/source.h"

namespace tailrace {

class Dataflow;
class Inlet;

// What the steps have had for the inlets of a query that is being loaded aside from them.
struct Backlog {
  std::vector<std::pair<Inlet*, Wave>> waves;
  size_t rows = 0;
  bool has_news = false;
  std::optional<Error> failure;
};

// Where the rows of one leaf enter a dataflow. It takes whole rows of the relation, and passes on what the scan asks
// for.
class Inlet {
 public:
  Inlet(Dataflow& dataflow, const Plan& leaf, Runtime& runtime);
  Inlet(const Inlet&) = delete;
  Inlet& operator=(const Inlet&) = delete;
  ~Inlet() { Detach(); }

  // For its source. Rows go through the operators at once. Progress waits until all sources have delivered.
  void Deliver(Wave wave);
  void Announce(const Progress& progress);
  // For it alone: the source may go on for others.
  void End();
  void Fail(const Error& error);
  const ScanNode& Scan() const { return std::get<ScanNode>(leaf_.node); }
  const Dataflow& Owner() const { return dataflow_; }
  // The node that takes its rows. Null if several do, or the output.
  const Plan* SoleReader() const;
  Parallel& Workers() const { return runtime_.world.workers; }
  void SubscribedTo(Publisher& publisher);

  // For its dataflow.
  const Plan& Leaf() const { return leaf_; }
  void Connect(Consumer& entry) { entry_ = &entry; }
  // Fixes which stored rows it is going to load.
  void Open(bool ordered);
  void OpenEmpty() { stored_ = ReadBatches({}); }
  // Loads those. Then it ends, if it is fixed, or else gets the changes.
  void Load();
  // Between Open and Load: it gets the changes already, but they wait.
  void Divert(Backlog& backlog);
  // For what has waited.
  void TakeUpProgress();
  void Pass(Wave wave);
  void Undivert() { backlog_ = nullptr; }
  // From now on it is told of watermarks, and not only of the end.
  void FollowTime();
  // Null unless it is getting changes.
  const Publisher* GetPublisher() const { return publisher_; }
  void Advance();
  void Detach();

  Source* GetSource() const { return source_; }
  bool IsOpen() const { return attached_ && !progress_.ended; }
  bool WasEnded() const { return was_ended_; }
  // For a checkpoint. Reattach takes the place of Open and Load.
  InputRecord Save() const;
  void Reattach(const InputRecord& record);
  void Restore(const InputRecord& record);

 private:
  void Attach();
  void RejectStoredLateRows(const Batch& rows);
  Batch Select(const Batch& rows) const;
  Wave Select(Wave wave) const;
  void TakeUp(const Progress& progress);

  Dataflow& dataflow_;
  const Plan& leaf_;
  Runtime& runtime_;
  Source* source_;  // Null for VALUES.
  Consumer* entry_ = nullptr;

  RowCursor stored_;
  bool attached_ = false;
  Backlog* backlog_ = nullptr;
  std::optional<Progress> waiting_progress_;
  Publisher* publisher_ = nullptr;
  bool follows_time_ = false;
  std::vector<std::shared_ptr<Feed>> relied_on_;
  Progress progress_;  // By column of the leaf.
  bool ended_ = false;
  bool was_ended_ = false;  // By End.
};

}  // namespace tailrace
