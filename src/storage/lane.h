#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace tailrace {

// Work for the disk, done in order beside the steps. After one task has failed no other is run: nothing may count as
// committed that rests on a write which was lost.
class Lane {
 public:
  // Without a thread, Add runs the task itself. Then a test sees the same calls in the same order every time.
  explicit Lane(bool has_thread) : has_thread_(has_thread) {}
  ~Lane();

  // From any thread, and it never throws. `bytes` is the memory that the task holds. Gives the task's ticket.
  uint64_t Add(std::function<void()> task, size_t bytes = 0);
  // Returns when the tasks that wait hold little enough. Not for a task of this lane.
  void AwaitRoom();
  // Whether that would soon have to wait.
  bool IsCrowded() const;
  // Returns when no task is left, whether one has failed or not.
  void Finish();
  uint64_t LastTicket() const { return added_; }
  bool IsDone(uint64_t ticket) const { return done_ >= ticket; }
  bool HasFailed() const { return has_failed_; }

  // These throw the failure, if there has been one.
  void Await(uint64_t ticket);
  void CheckNotFailed() const;

 private:
  static constexpr size_t kMostBytes = 32 << 20;

  struct Task {
    std::function<void()> run;
    size_t bytes;
  };

  void Work();
  void RunWaiting(std::unique_lock<std::mutex>& lock);

  bool has_thread_;
  mutable std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_done_;
  std::deque<Task> waiting_;
  size_t bytes_ = 0;
  std::atomic<uint64_t> added_ = 0;
  std::atomic<uint64_t> done_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  bool is_running_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace tailrace
