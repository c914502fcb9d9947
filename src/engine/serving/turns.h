#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace tailrace {

// A lock for the engine. Short statements take it in any order, which spares a hand-over for each. One that keeps it
// for long lets all who wait go first, now and then.
class Turns {
 public:
  void Take() {
    ++wanting_;
    mutex_.lock();
    Count();
  }

  void Give() {
    const bool has_passers = passers_ > 0;
    mutex_.unlock();
    if (has_passers) passed_.notify_all();
  }

  bool IsWanted() const { return wanting_ > 0; }

  // Returns when as many turns have been taken as were wanted.
  void Pass() {
    const uint64_t goal = taken_ + wanting_++;
    if (passers_++ > 0) passed_.notify_all();
    std::unique_lock lock(mutex_, std::adopt_lock);
    passed_.wait(lock, [&] { return taken_ >= goal; });
    lock.release();
    --passers_;
    Count();
  }

 private:
  void Count() {
    --wanting_;
    ++taken_;
  }

  std::mutex mutex_;
  std::condition_variable passed_;
  std::atomic<uint64_t> wanting_ = 0;
  uint64_t taken_ = 0;
  int passers_ = 0;
};

}  // namespace tailrace
