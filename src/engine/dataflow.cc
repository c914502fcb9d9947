#include "engine/dataflow.h"

#include <algorithm>
#include <unordered_set>

#include "base/cancel.h"
#include "engine/rejected.h"
#include "operators/error_output.h"
#include "plan/need_of_time.h"
#include "plan/time_scale.h"
#include "state/row_set.h"

namespace tailrace {
namespace {

// The nodes whose order of rows cannot show, since all of them end up in an aggregate.
std::unordered_set<const Plan*> NodesInAnyOrder(const Plan& plan) {
  std::unordered_set<const Plan*> unordered;
  const auto is_aggregate = [](const Plan* node) { return node->As<AggregateNode>() != nullptr; };
  const std::vector<const Plan*> nodes = NodesOf(plan);
  if (std::ranges::none_of(nodes, is_aggregate)) return unordered;
  unordered.insert(nodes.begin(), nodes.end() - 1);
  for (const Plan* node : std::vector(nodes.rbegin(), nodes.rend())) {
    const bool passes_on = node->As<MapNode>() != nullptr || node->As<JoinNode>() != nullptr;
    if (is_aggregate(node) || (passes_on && unordered.contains(node))) continue;
    for (const PlanPtr& input : node->inputs) unordered.erase(input.get());
  }
  return unordered;
}

}  // namespace

Dataflow::Dataflow(std::string name, PlanPtr plan, std::shared_ptr<Output> output, Runtime& runtime,
                   bool fails_as_a_whole)
    : name_(std::move(name)),
      plan_(std::move(plan)),
      output_(std::move(output)),
      runtime_(runtime),
      number_(runtime.agenda.NextNumber()),
      started_at_(runtime.now),
      limits_(runtime.recursion_limits),
      origins_(OriginsOf(*plan_)),
      fails_as_a_whole_(fails_as_a_whole) {
  if (fails_as_a_whole) origins_.policy = ErrorPolicy::kNone;
  Build();
  if (plan_->lifetime == Lifetime::kFixed) return;
  const auto follow_time = [this] { std::ranges::for_each(inlets_, &Inlet::FollowTime); };
  if (ActsOnTime(*plan_)) follow_time();
  output_->OnNeedOfTime(follow_time);
}

Dataflow::~Dataflow() {
  output_->OnNeedOfTime(nullptr);
  if (awake_) runtime_.agenda.Remove(number_);
  runtime_.agenda.MoveTimer(number_, *this, timer_, kNever);
}

void Dataflow::Build() {
  graph_.reset();
  provisional_.clear();
  first_wait_.reset();
  state_ = std::make_unique<StateStore>();
  next_arrival_ = &state_->Create<Cell>(kDawn);
  output_->CreateState(*state_);
  graph_.emplace(*plan_, static_cast<OperatorContext&>(*this), static_cast<Consumer&>(*this));
  for (size_t i = 0; i < graph_->Entries().size(); ++i) {
    const Graph::Entry& entry = graph_->Entries()[i];
    if (i == inlets_.size()) inlets_.emplace_back(*this, *entry.leaf, runtime_);
    inlets_[i].Connect(*entry.consumer);
  }
}

void Dataflow::Restart() {
  const std::string saved = state_->Save();
  Build();
  state_->Restore(saved);
}

void Dataflow::Start() {
  awake_ = true;  // It advances by itself below.
  const std::unordered_set<const Plan*> unordered = NodesInAnyOrder(*plan_);
  // All are opened first, since the output may write to a table that is read.
  for (Inlet& inlet : inlets_) {
    inlet.Open(inlet.Leaf().sequence != Sequence::kArbitrary && !unordered.contains(&inlet.Leaf()));
  }
  for (const bool fixed : {true, false}) {
    for (Inlet& inlet : inlets_) {
      if ((inlet.Leaf().lifetime == Lifetime::kFixed) == fixed) inlet.Load();
    }
  }
  AdvanceInlets();
  started_ = true;
}

void Dataflow::Wake() {
  if (!std::exchange(awake_, true)) runtime_.agenda.Add(number_, *this);
}

void Dataflow::Advance() {
  try {
    Contain([this] { AdvanceInlets(); });
  } catch (const Error& error) {
    if (error.state != RecursionLimits::kExceeded || fails_as_a_whole_) throw;
    SetAside(error);
  }
  if (!failure_ || awake_ || foreground_) return;
  Build();  // Frees the state.
  Release();
}

void Dataflow::Contain(const std::function<void()>& work) {
  // What fails while it starts is thrown away whole, and no other dataflow has heard of it.
  if (!runtime_.options.outlives_errors || !started_) return work();
  const InterruptShield shield(!foreground_);
  try {
    work();
  } catch (const Error& error) {
    if (!foreground_) InsistOnInterrupt(false);  // It was meant for the one that was at work.
    if (!failure_) finished_ = false;            // Its output may have failed to end.
    SetAside(error);
  }
}

void Dataflow::Release() {
  Contain([this] { output_->Release(); });
}

void Dataflow::SetAside(const Error& error) {
  if (std::exchange(finished_, true)) return;
  failure_ = foreground_ ? error : error.In(name_ + " was set aside");
  if (!foreground_) runtime_.world.notice(failure_->message);
  Wake();  // To detach it, which cannot be done while a source goes through its readers.
  output_->Fail(error);
}

void Dataflow::CheckNotSetAside() const {
  if (failure_) throw Error(*failure_);
}

void Dataflow::AdvanceInlets() {
  awake_ = false;
  wake_time_ = kNever;
  first_wait_.reset();
  for (Inlet& inlet : inlets_) inlet.Advance();
  if (finished_) std::ranges::for_each(inlets_, &Inlet::Detach);
  const int64_t timer = finished_ ? kNever : wake_time_;
  runtime_.agenda.MoveTimer(number_, *this, std::exchange(timer_, timer), timer);
}

void Dataflow::Consume(Wave wave) {
  last_output_at_ = runtime_.now;
  if (!finished_) output_->Consume(std::move(wave));
}

void Dataflow::Advance(const Progress& progress) {
  if (finished_) return;
  finished_ = progress.ended;
  output_->Advance(
      {progress.watermarks, progress.ended, TimeIsInteger(plan_->columns) == true ? progress.newest : newest_});
}

Container& Dataflow::ContainerOf(const Plan& input) {
  return *state_->Containers()[graph_->MeterOf(input).first_container];
}

int64_t Dataflow::ClaimArrivals(size_t count) {
  const int64_t first = std::max(next_arrival_->value, runtime_.now);
  next_arrival_->value = first + static_cast<int64_t>(count);
  return first;
}

void Dataflow::Reject(const Rejection& rejection) {
  if (finished_) return;
  if (origins_.policy == ErrorPolicy::kNone) {
    throw rejection.position.empty() ? rejection.error : rejection.error.In(rejection.position);
  }
  if (origins_.policy != ErrorPolicy::kSkip) ThrowRejection(name_, rejection);
  // The error of a query on tailrace.rejected must not come back to it.
  runtime_.rejected.Add(name_, rejection, /*publish=*/!origins_.rejected_log);
}

std::vector<Rejection> Dataflow::ProvisionalErrors() const {
  std::vector<Rejection> rejections;
  for (RowSet* errors : provisional_) {
    const Batch rows = ExpandWeights(errors->Rows());
    for (size_t row = 0; row < rows.rows; ++row) rejections.push_back(ErrorOutput::ToRejection(rows, row));
  }
  return rejections;
}

}  // namespace tailrace
