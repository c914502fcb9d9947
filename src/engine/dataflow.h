#pragma once

#include "engine/runtime.h"
#include "engine/source.h"

namespace tailrace {

// The end of a dataflow. It outlives a restart of the operators.
class Output : public Consumer {
 public:
  // Called whenever the operators are built, for an output that has state.
  virtual void CreateState(StateStore& /*state*/) {}
  // The engine is about to wait or to stop.
  virtual void Release() {}
};

// A running query: the operators of one plan, and their state. As a consumer it takes whole rows of the relation that
// the plan scans.
class Dataflow final : public Consumer, private OperatorContext {
 public:
  Dataflow(std::string name, PlanPtr plan, std::shared_ptr<Output> output, Runtime& runtime);
  ~Dataflow() override;

  // Runs it as a standing query, on what its source has now and gets later.
  void Attach();
  // Runs it to the end on the present rows of its source. Any error fails the whole of it.
  void RunOnce();
  void Detach();
  // A failed expression is then an error, whatever the policy of its stream.
  void FailAsAWhole() { fails_as_a_whole_ = true; }

  // Takes stored rows, in batches of any size.
  void Load(const Wave& contents);
  void Consume(Wave wave) override;
  void Advance(const Progress& progress) override;

  // Builds the operators anew from their saved state.
  void Restart();

  const std::string& Name() const { return name_; }
  const Plan& GetPlan() const { return *plan_; }
  const ScanNode& Scan() const { return std::get<ScanNode>(plan_->Leaf().node); }
  const std::shared_ptr<Feed>& GetFeed() const { return feed_; }
  Output& GetOutput() { return *output_; }
  // Its output has ended, so it needs no more input.
  bool Finished() const { return finished_; }
  int64_t WakeTime() const { return finished_ ? kNever : wake_time_; }
  std::vector<Rejection> ProvisionalErrors() const;

 private:
  class End;

  void Build();
  void RejectStoredLateRows(const Batch& rows);
  Batch Select(const Batch& rows) const;

  Parallel& Workers() override { return runtime_.world.workers; }
  StateStore& State() override { return *state_; }
  int64_t Now() const override { return started_at_; }
  void Reject(const Rejection& rejection) override;
  void ShowProvisional(RowSet& errors) override { provisional_.push_back(&errors); }
  void WakeAt(int64_t time) override { wake_time_ = std::min(wake_time_, time); }

  std::string name_;
  PlanPtr plan_;
  std::shared_ptr<Output> output_;
  Runtime& runtime_;
  int64_t started_at_;

  bool attached_ = false;
  bool fails_as_a_whole_ = false;
  std::shared_ptr<Feed> feed_;
  bool finished_ = false;
  int64_t wake_time_ = kNever;

  std::unique_ptr<StateStore> state_;
  std::vector<RowSet*> provisional_;
  std::vector<std::unique_ptr<Consumer>> operators_;  // From the output back to the scan.
};

}  // namespace tailrace
