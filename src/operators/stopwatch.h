#pragma once

#include <cstdint>
#include <ctime>
#include <utility>

#include "operators/operator.h"

namespace tailrace {

// Charges the passing time to one account at a time. Unless it is exact, it reads a clock that costs a few nanoseconds
// and moves only every few milliseconds. Each tick then goes to whoever is at work, which is fair in the long run.
class Stopwatch {
 public:
  explicit Stopwatch(bool exact) : clock_(exact ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE) {}

  // Accounts are in nanoseconds, and null is nobody's. Gives the one before.
  int64_t* SwitchTo(int64_t* account) {
    timespec time{};
    clock_gettime(clock_, &time);
    const int64_t now = time.tv_sec * 1'000'000'000 + time.tv_nsec;
    if (account_ != nullptr) *account_ += now - since_;
    since_ = now;
    return std::exchange(account_, account);
  }

 private:
  clockid_t clock_;
  int64_t* account_ = nullptr;
  int64_t since_ = 0;
};

// Charges the work of a consumer to an account, less that of the timed ones that it calls.
class TimedConsumer final : public Consumer {
 public:
  TimedConsumer(Consumer& timed, Stopwatch& stopwatch, int64_t* account)
      : timed_(timed), stopwatch_(stopwatch), account_(account) {}

  void Consume(Wave wave) override {
    const Turn turn{stopwatch_, stopwatch_.SwitchTo(account_)};
    timed_.Consume(std::move(wave));
  }
  void Advance(const Progress& progress) override {
    const Turn turn{stopwatch_, stopwatch_.SwitchTo(account_)};
    timed_.Advance(progress);
  }
  bool Satisfied() const override { return timed_.Satisfied(); }

 private:
  struct Turn {
    ~Turn() { stopwatch.SwitchTo(before); }

    Stopwatch& stopwatch;
    int64_t* before;
  };

  Consumer& timed_;
  Stopwatch& stopwatch_;
  int64_t* account_;
};

}  // namespace tailrace
