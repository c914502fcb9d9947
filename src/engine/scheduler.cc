#include "engine/scheduler.h"

#include <algorithm>

#include "engine/feed.h"
#include "engine/pacing.h"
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

std::shared_ptr<Dataflow> Scheduler::Start(std::string name, PlanPtr plan, std::shared_ptr<Output> output,
                                           bool fails_as_a_whole) {
  auto dataflow =
      std::make_shared<Dataflow>(std::move(name), std::move(plan), std::move(output), runtime_, fails_as_a_whole);
  if (dataflows_.size() == dataflows_.capacity()) Dataflows();  // Forgets those that are gone.
  dataflows_.push_back(dataflow);
  dataflow->Start();
  for (const std::shared_ptr<Feed>& feed : dataflow->GetOrigins().feeds) Watch(feed);
  PaceFeeds(dataflow->GetPlan(), dataflow->GetOrigins().feeds);
  Settle();
  return dataflow;
}

void Scheduler::Watch(const std::shared_ptr<Feed>& feed) {
  const auto same = [&](const std::weak_ptr<Feed>& other) { return other.lock() == feed; };
  if (std::ranges::none_of(feeds_, same)) feeds_.push_back(feed);
}

std::vector<std::shared_ptr<Dataflow>> Scheduler::Dataflows() { return Living(dataflows_); }

std::vector<std::shared_ptr<Feed>> Scheduler::ReadyFeeds() {
  std::vector<std::shared_ptr<Feed>> feeds = Living(feeds_);
  std::erase_if(feeds, [](const std::shared_ptr<Feed>& feed) { return !feed->HasWork() || IsHeldBack(*feed); });
  return feeds;
}

void Scheduler::ReadClock() { runtime_.now = std::max(runtime_.now, runtime_.world.clock.Now()); }

void Scheduler::RingTimers() {
  const std::vector<Dataflow*> due = runtime_.agenda.TimersUpTo(runtime_.now);
  if (!due.empty()) RunStep([&] { std::ranges::for_each(due, &Dataflow::Wake); });
}

int64_t Scheduler::DataflowWakeTime() const {
  const int64_t earliest = runtime_.agenda.FirstTimer();
  return earliest <= last_tick_ ? last_tick_ + kRetryInterval : earliest;
}

void Scheduler::Settle() {
  Agenda& agenda = runtime_.agenda;
  do {
    while (!agenda.Empty()) {
      Dataflow& dataflow = agenda.Take();
      dataflow.Advance();
      if (runtime_.options.restart_every_step) dataflow.Restart();
    }
  } while (runtime_.rejected.Publish());
}

void Scheduler::RunStep(const std::function<void()>& deliver) {
  ++runtime_.step;
  deliver();
  Settle();
}

bool Scheduler::Step(bool tick) {
  ThrowIfInterrupted();
  ReadClock();
  tick = tick || DataflowWakeTime() <= runtime_.now;
  if (tick) {
    last_tick_ = runtime_.now;
    std::ranges::for_each(runtime_.agenda.TimersUpTo(runtime_.now), &Dataflow::Wake);
  }
  bool worked = false;
  RunStep([&] {
    for (const std::shared_ptr<Feed>& feed : ReadyFeeds()) worked = feed->Step(tick) || worked;
    worked = worked || !runtime_.agenda.Empty() || runtime_.rejected.HasNews();
  });
  if (!worked) --runtime_.step;
  if (runtime_.now >= next_report_) {
    if (next_report_ != kDawn) ReportRejected();
    next_report_ = runtime_.now + kReportInterval;
  }
  return worked;
}

void Scheduler::Wait() {
  std::vector<int> descriptors;
  int64_t deadline = DataflowWakeTime();
  for (const std::shared_ptr<Feed>& feed : ReadyFeeds()) {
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

void Scheduler::Drain(std::vector<std::shared_ptr<Feed>> feeds, const Dataflow* dataflow) {
  std::erase_if(feeds, [](const std::shared_ptr<Feed>& feed) { return !feed->Stream().Ends(); });
  for (const std::shared_ptr<Feed>& feed : feeds) StartFeed(*feed);
  RunUntil(
      [&] { return std::ranges::none_of(feeds, &Feed::HasWork) || (dataflow != nullptr && dataflow->Finished()); });
}

void Scheduler::DrainBoundedInputs() { Drain(Living(feeds_)); }

void Scheduler::MakeWayFor(Feed& feed) { Drain(Living(feed.pace.awaited)); }

void Scheduler::RunToEnd() {
  for (const std::shared_ptr<Feed>& feed : Living(feeds_)) {
    feed->Start();
    feed->Close();
  }
  RunUntil([this] { return ReadyFeeds().empty(); });
  if (clock_->HasReaders()) RunStep([this] { clock_->End(); });
  RunStep([this] { runtime_.rejected.Publish(/*ended=*/true); });
}

void Scheduler::Restart() {
  for (const auto& dataflow : Dataflows()) dataflow->Restart();
}

void Scheduler::ReleaseOutputs() {
  for (const auto& dataflow : Dataflows()) {
    if (!dataflow->Finished()) dataflow->GetOutput().Release();
  }
}

void Scheduler::PublishRejected() {
  while (!runtime_.agenda.Empty()) {
    Dataflow& dataflow = runtime_.agenda.Take();
    if (dataflow.GetOrigins().rejected_log) dataflow.Advance();
  }
  Settle();
}

void Scheduler::ReportRejected() {
  for (const std::string& line : runtime_.rejected.TakeSummary()) runtime_.notice(line);
}

}  // namespace tailrace
