#include "engine/scheduler.h"

#include <algorithm>

#include "engine/feed.h"
#include "engine/rejected.h"

namespace tailrace {
namespace {

constexpr int64_t kReportInterval = 30 * kSecond;
// A deadline can pass without effect, when a window below holds the watermark back. It is tried again this often.
constexpr int64_t kRetryInterval = 50 * kMillisecond;

template <typename T>
std::vector<std::shared_ptr<T>> Living(std::vector<std::weak_ptr<T>>& all) {
  std::erase_if(all, [](const std::weak_ptr<T>& one) { return one.expired(); });
  return {all.begin(), all.end()};
}

}  // namespace

std::shared_ptr<Dataflow> Scheduler::Start(std::string name, PlanPtr plan, std::shared_ptr<Output> output) {
  auto dataflow = std::make_shared<Dataflow>(std::move(name), std::move(plan), std::move(output), runtime_);
  dataflows_.push_back(dataflow);
  dataflow->Attach();
  if (dataflow->GetFeed()) Watch(dataflow->GetFeed());
  runtime_.rejected.Publish();
  return dataflow;
}

void Scheduler::Watch(const std::shared_ptr<Feed>& feed) {
  const auto same = [&](const std::weak_ptr<Feed>& other) { return other.lock() == feed; };
  if (std::ranges::none_of(feeds_, same)) feeds_.push_back(feed);
}

std::vector<std::shared_ptr<Dataflow>> Scheduler::Dataflows() { return Living(dataflows_); }

std::vector<std::shared_ptr<Feed>> Scheduler::BusyFeeds() {
  std::vector<std::shared_ptr<Feed>> feeds = Living(feeds_);
  std::erase_if(feeds, [](const std::shared_ptr<Feed>& feed) { return !feed->HasWork(); });
  return feeds;
}

void Scheduler::ReadClock() { runtime_.now = std::max(runtime_.now, runtime_.world.clock.Now()); }

int64_t Scheduler::DataflowWakeTime() {
  int64_t earliest = kNever;
  for (const auto& dataflow : Dataflows()) earliest = std::min(earliest, dataflow->WakeTime());
  return earliest <= last_tick_ ? last_tick_ + kRetryInterval : earliest;
}

bool Scheduler::Step(bool tick) {
  ThrowIfInterrupted();
  ReadClock();
  tick = tick || DataflowWakeTime() <= runtime_.now;
  if (tick) last_tick_ = runtime_.now;
  ++runtime_.step;
  bool worked = false;
  for (const std::shared_ptr<Feed>& feed : BusyFeeds()) worked = feed->Step(tick) || worked;
  worked = runtime_.rejected.Publish() || worked;
  if (runtime_.now >= next_report_) {
    if (next_report_ != kDawn) ReportRejected();
    next_report_ = runtime_.now + kReportInterval;
  }
  if (!worked) {
    --runtime_.step;
    return false;
  }
  for (const auto& dataflow : Dataflows()) {
    if (dataflow->Finished()) dataflow->Detach();
  }
  if (runtime_.options.restart_every_step) Restart();
  return true;
}

void Scheduler::Wait() {
  std::vector<int> descriptors;
  int64_t deadline = DataflowWakeTime();
  for (const std::shared_ptr<Feed>& feed : BusyFeeds()) {
    if (const std::optional<int> descriptor = feed->WaitDescriptor()) descriptors.push_back(*descriptor);
    deadline = std::min(deadline, feed->WakeTime());
  }
  if (deadline <= runtime_.now) return;
  ReleaseOutputs();
  runtime_.world.clock.Wait(descriptors, deadline);
}

void Scheduler::RunUntil(const std::function<bool()>& done) {
  while (!done()) {
    if (!Step() && !done()) Wait();
  }
}

void Scheduler::DrainBoundedInputs() {
  std::vector<std::shared_ptr<Feed>> bounded = Living(feeds_);
  std::erase_if(
      bounded, [](const auto& feed) { return !feed->Stream().connector || feed->Stream().extent == Extent::kEndless; });
  for (const std::shared_ptr<Feed>& feed : bounded) feed->Start();
  RunUntil([&] { return std::ranges::none_of(bounded, &Feed::HasWork); });
}

void Scheduler::RunToEnd() {
  for (const std::shared_ptr<Feed>& feed : Living(feeds_)) {
    feed->Start();
    feed->Close();
  }
  RunUntil([this] { return BusyFeeds().empty(); });
  ++runtime_.step;
  runtime_.rejected.Publish(/*ended=*/true);
}

void Scheduler::Restart() {
  for (const auto& dataflow : Dataflows()) dataflow->Restart();
}

void Scheduler::ReleaseOutputs() {
  for (const auto& dataflow : Dataflows()) {
    if (!dataflow->Finished()) dataflow->GetOutput().Release();
  }
}

void Scheduler::ReportRejected() {
  for (const std::string& line : runtime_.rejected.TakeSummary()) runtime_.notice(line);
}

}  // namespace tailrace
