#pragma once

// For a process in which an interrupt (see clock.h) cancels a statement, and the work then goes on.
namespace tailrace {

// These two are safe in a signal handler.
bool InterruptPending();
// Makes the pending interrupt go through shields too, or no longer.
void InsistOnInterrupt(bool insist);

void ClearInterrupt();

// While the innermost one is up, an interrupt stays pending and ThrowIfInterrupted throws on no thread. Only the thread
// that runs the steps may make one.
class InterruptShield {
 public:
  explicit InterruptShield(bool up);
  InterruptShield(const InterruptShield&) = delete;
  InterruptShield& operator=(const InterruptShield&) = delete;
  ~InterruptShield();

 private:
  bool was_up_;
};

}  // namespace tailrace
