#include "storage/lane.h"

#include <utility>

namespace tailrace {

Lane::~Lane() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  has_work_.notify_one();
  if (thread_.joinable()) thread_.join();
}

uint64_t Lane::Add(std::function<void()> task, size_t bytes) {
  std::unique_lock lock(mutex_);
  waiting_.push_back({std::move(task), bytes});
  bytes_ += bytes;
  const uint64_t ticket = ++added_;
  if (is_running_) return ticket;
  if (!has_thread_) {
    RunWaiting(lock);
  } else if (thread_.joinable()) {
    has_work_.notify_one();
  } else {
    thread_ = std::thread([this] { Work(); });
  }
  return ticket;
}

void Lane::AwaitRoom() {
  std::unique_lock lock(mutex_);
  has_done_.wait(lock, [this] { return bytes_ < kMostBytes; });
}

bool Lane::IsCrowded() const {
  const std::lock_guard lock(mutex_);
  return bytes_ >= kMostBytes / 2;
}

void Lane::Finish() {
  std::unique_lock lock(mutex_);
  has_done_.wait(lock, [this] { return IsDone(added_); });
}

void Lane::Await(uint64_t ticket) {
  std::unique_lock lock(mutex_);
  has_done_.wait(lock, [&] { return IsDone(ticket); });
  if (failure_) std::rethrow_exception(failure_);
}

void Lane::CheckNotFailed() const {
  if (has_failed_) std::rethrow_exception(failure_);
}

void Lane::Work() {
  std::unique_lock lock(mutex_);
  while (!is_stopping_ || !waiting_.empty()) {
    has_work_.wait(lock, [this] { return is_stopping_ || !waiting_.empty(); });
    RunWaiting(lock);
  }
}

void Lane::RunWaiting(std::unique_lock<std::mutex>& lock) {
  is_running_ = true;
  while (!waiting_.empty()) {
    Task task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    try {
      if (!has_failed_) task.run();
    } catch (...) {
      failure_ = std::current_exception();
      has_failed_ = true;
    }
    task.run = nullptr;
    lock.lock();
    bytes_ -= task.bytes;
    ++done_;
    has_done_.notify_all();
  }
  is_running_ = false;
}

}  // namespace tailrace
