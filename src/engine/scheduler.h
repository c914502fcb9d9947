#pragma once

#include "engine/dataflow.h"

namespace tailrace {

// Runs the steps. In each, every feed takes what it has, up to a bound, and pushes it through its dataflows. When no
// feed has anything, it sleeps until an input or a deadline wakes it.
class Scheduler {
 public:
  explicit Scheduler(Runtime& runtime) : runtime_(runtime) {}

  // It runs for as long as the caller keeps it.
  std::shared_ptr<Dataflow> Start(std::string name, PlanPtr plan, std::shared_ptr<Output> output);
  // For a feed that may have no dataflow.
  void Watch(const std::shared_ptr<Feed>& feed);

  void ReadClock();
  // Runs steps, waiting between them if need be.
  void RunUntil(const std::function<bool()>& done);
  // Runs one step, if there is anything to do.
  bool Step(bool tick = false);
  // Reads to their end the inputs that have one and that some dataflow is waiting for.
  void DrainBoundedInputs();
  // Starts every connector, ends the streams that have none, and runs until all inputs have ended.
  void RunToEnd();

  void Restart();
  // Lets nothing stay in a buffer.
  void ReleaseOutputs();
  void ReportRejected();

  std::vector<std::shared_ptr<Dataflow>> Dataflows();

 private:
  std::vector<std::shared_ptr<Feed>> BusyFeeds();
  int64_t DataflowWakeTime();
  void Wait();

  Runtime& runtime_;
  std::vector<std::weak_ptr<Dataflow>> dataflows_;
  std::vector<std::weak_ptr<Feed>> feeds_;
  int64_t last_tick_ = kDawn;
  int64_t next_report_ = kDawn;
};

}  // namespace tailrace
