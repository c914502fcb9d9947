#pragma once

#include <deque>
#include <optional>

#include "engine/inlet.h"
#include "engine/runtime.h"
#include "operators/graph.h"

namespace tailrace {

// The end of a dataflow. It outlives a restart of the operators.
class Output : public Consumer {
 public:
  // Called whenever the operators are built, for an output that has state.
  virtual void CreateState(StateStore& /*state*/) {}
  // The engine is about to wait or to stop.
  virtual void Release() {}
  // The dataflow has been set aside, and nothing more will come.
  virtual void Fail(const Error& /*error*/) {}
  // Calls `follow` once it has a use for watermarks, if ever. Until then it may be advanced only with rows, and at the
  // end. It is given null when the dataflow goes.
  virtual void OnNeedOfTime(const std::function<void()>& follow) {
    if (follow) follow();
  }
  virtual size_t RowsWritten() const { return 0; }
};

// A running query: the operators of one plan, their state, and an inlet for each leaf.
class Dataflow final : private OperatorContext, private Consumer {
 public:
  // With `fails_as_a_whole`, a failed expression is an error whatever the policy of its inputs.
  Dataflow(std::string name, PlanPtr plan, std::shared_ptr<Output> output, Runtime& runtime, bool fails_as_a_whole);
  Dataflow(const Dataflow&) = delete;
  Dataflow& operator=(const Dataflow&) = delete;
  ~Dataflow() override;

  // Runs it on what its sources have now, and attaches it to those that can get more.
  void Start();
  // Puts it on the agenda of the step in progress.
  void Wake();
  // Ends its part in a step, once all its sources have delivered.
  void Advance();
  // Builds the operators anew from their saved state.
  void Restart();
  void NoteEventTime(int64_t time) { newest_ = std::max(newest_, time); }
  // Does some of its work. In an engine that outlives errors, one sets this dataflow aside and the step goes on for the
  // others, and an interrupt waits unless this is in the foreground.
  void Contain(const std::function<void()>& work);
  // It is the query of the statement in progress, which will report its failure and drop it.
  void SetForeground(bool foreground) { foreground_ = foreground; }
  // Lets nothing stay in the buffers of its output.
  void Release();
  // A step cannot be taken back, so a dataflow that passes a limit in one stops for good, with those that read it.
  void SetAside(const Error& error);
  bool IsSetAside() const { return failure_.has_value(); }
  // Throws why it was set aside, if it was.
  void CheckNotSetAside() const;

  const std::string& Name() const { return name_; }
  const Plan& GetPlan() const { return *plan_; }
  const Origins& GetOrigins() const { return origins_; }
  Output& GetOutput() { return *output_; }
  // Its output has ended, so it needs no more input.
  bool Finished() const override { return finished_; }
  std::vector<Rejection> ProvisionalErrors() const;

  // For those who watch.
  int64_t LastOutputAt() const { return last_output_at_; }
  // That of the operator nearest to the sources.
  const std::optional<WatermarkWait>& FirstWait() const { return first_wait_; }
  const std::vector<Graph::Meter>& Meters() const { return graph_->Meters(); }
  const StateStore& GetState() const { return *state_; }

 private:
  void Build();
  void AdvanceInlets();

  // The result, on its way to the output.
  void Consume(Wave wave) override;
  void Advance(const Progress& progress) override;

  Parallel& Workers() override { return runtime_.world.workers; }
  StateStore& State() override { return *state_; }
  bool FreesState() const override { return !runtime_.options.keep_state; }
  bool AdaptsFilters() const override { return adapts_filters_; }
  int64_t Now() const override { return started_at_; }
  int64_t StepTime() const override { return runtime_.now; }
  int64_t NewestEventTime() const override { return newest_; }
  Container& ContainerOf(const Plan& input) override;
  int64_t ClaimArrivals(size_t count) override;
  RecursionLimits Limits() const override { return limits_; }
  void Reject(const Rejection& rejection) override;
  void ShowProvisional(RowSet& errors) override { provisional_.push_back(&errors); }
  void WakeAt(int64_t time) override { wake_time_ = std::min(wake_time_, time); }
  void NoteWait(const WatermarkWait& wait) override { first_wait_ = first_wait_.value_or(wait); }

  std::string name_;
  PlanPtr plan_;
  std::shared_ptr<Output> output_;
  Runtime& runtime_;
  int64_t number_;
  int64_t started_at_;
  RecursionLimits limits_;
  bool adapts_filters_ = runtime_.adaptive_filters;
  Origins origins_;
  bool fails_as_a_whole_;

  bool started_ = false;
  bool foreground_ = false;
  bool awake_ = false;
  bool finished_ = false;
  std::optional<Error> failure_;
  int64_t newest_ = kDawn;
  int64_t wake_time_ = kNever;  // As the operators ask for it.
  int64_t timer_ = kNever;      // As the agenda has it.
  int64_t last_output_at_ = started_at_;
  std::optional<WatermarkWait> first_wait_;

  std::unique_ptr<StateStore> state_;
  Cell* next_arrival_ = nullptr;
  std::vector<RowSet*> provisional_;
  std::optional<Graph> graph_;
  std::deque<Inlet> inlets_;  // One for each entry of the graph.
};

}  // namespace tailrace
