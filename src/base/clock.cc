#include "base/clock.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <utility>
#include <vector>

#include "base/calendar.h"
#include "base/cancel.h"
#include "base/error.h"

namespace tailrace {
namespace {

std::atomic<bool> interrupt_requested{false};
std::atomic<bool> interrupt_insisted{false};
std::atomic<bool> shield_up{false};
std::atomic<int> interrupt_event{-1};
thread_local Supervisor* own_supervisor = nullptr;
thread_local bool is_pausable = false;

class RealClock final : public Clock {
 public:
  RealClock() { interrupt_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

  int64_t Now() override {
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * kSecond + now.tv_nsec / 1000;
  }

  void Wait(std::span<const int> descriptors, int64_t deadline) override {
    std::vector<pollfd> watched = {{interrupt_event, POLLIN, 0}};
    for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
    const int64_t now = Now();
    const int64_t left = std::max(deadline, now) - now;
    const timespec timeout{left / kSecond, left % kSecond * 1000};
    if (!interrupt_requested) ppoll(watched.data(), watched.size(), deadline == kNever ? nullptr : &timeout, nullptr);
  }
};

}  // namespace

Clock& SystemClock() {
  static RealClock clock;
  return clock;
}

void ManualClock::Wait(std::span<const int> descriptors, int64_t deadline) {
  if (deadline == kNever) {
    SystemClock().Wait(descriptors, kNever);
  } else {
    now_ = std::max(now_, deadline);
  }
}

void RequestInterrupt() {
  interrupt_requested = true;
  eventfd_write(interrupt_event, 1);
}

void ThrowIfInterrupted() {
  if (shield_up && !interrupt_insisted) return;
  if (own_supervisor != nullptr && is_pausable) own_supervisor->Pause();
  if (interrupt_requested) throw Error(sqlstate::kInterrupted, "interrupted");
  if (own_supervisor != nullptr) own_supervisor->ThrowIfCancelled();
}

bool InterruptPending() { return interrupt_requested; }

void InsistOnInterrupt(bool insist) { interrupt_insisted = insist; }

void ClearInterrupt() {
  interrupt_requested = interrupt_insisted = false;
  // Last, or a signal in between would leave the event readable with nothing pending, and no wait would sleep.
  eventfd_t count = 0;
  eventfd_read(interrupt_event, &count);
}

InterruptShield::InterruptShield(bool up) : was_up_(shield_up.exchange(up)) {}

InterruptShield::~InterruptShield() { shield_up = was_up_; }

Supervision::Supervision(Supervisor* supervisor, bool may_pause)
    : outer_(std::exchange(own_supervisor, supervisor)), outer_may_pause_(std::exchange(is_pausable, may_pause)) {}

Supervision::~Supervision() {
  own_supervisor = outer_;
  is_pausable = outer_may_pause_;
}

Supervisor* Supervision::Current() { return own_supervisor; }

}  // namespace tailrace
