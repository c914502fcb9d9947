#pragma once

#include <cstdint>
#include <span>

namespace tailrace {

// The wall clock, and the one place where the engine waits for the world.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual int64_t Now() = 0;
  // Returns at `deadline` (which may be kNever), or sooner when one of `descriptors` has something to read.
  virtual void Wait(std::span<const int> descriptors, int64_t deadline) = 0;
};

Clock& SystemClock();

// Stands still until it is set or waited on.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(int64_t now) : now_(now) {}
  void Set(int64_t now) { now_ = now; }
  int64_t Now() override { return now_; }
  void Wait(std::span<const int> descriptors, int64_t deadline) override;

 private:
  int64_t now_;
};

// Asks the engine to stop after the step in progress, and ends every wait. Safe in a signal handler.
void RequestInterrupt();
// Throws an Error with the state kInterrupted once an interrupt has been requested.
void ThrowIfInterrupted();

}  // namespace tailrace
