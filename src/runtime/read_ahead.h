#pragma once

#include <deque>
#include <exception>
#include <optional>

#include "runtime/worker_pool.h"

namespace tailrace {

// A bounded queue that fills itself. Pieces of work are claimed one at a time, done side by side, and taken in the
// order of their claims. The taker does the work itself whenever it would otherwise wait, so no worker is needed.
template <typename T>
class ReadAhead {
 public:
  struct Claim {
    std::function<T()> work;
    bool more_follows;  // Worth waking the workers for.
  };
  // Gives nothing when there is no work yet. After that it is called only by the taker, until it gives some.
  using Claimer = std::function<std::optional<Claim>()>;

  ReadAhead(WorkerPool& pool, size_t capacity, Claimer claimer)
      : queue_(std::make_shared<Queue>(pool, capacity, std::move(claimer))) {
    pool.Add(queue_);
  }
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  // Work in progress may go on, but the claimer is not called again.
  ~ReadAhead() { queue_->Stall(); }

  // Nothing if the claimer has no work and none is in progress. Rethrows what a claim or its work threw.
  std::optional<T> Take() { return queue_->Take(); }

 private:
  class Queue final : public BackgroundWork {
   public:
    Queue(WorkerPool& pool, size_t capacity, Claimer claimer)
        : pool_(pool), capacity_(capacity), claimer_(std::move(claimer)) {}

    bool TryWork() override { return Work(/*is_taker=*/false); }

    void Stall() {
      const std::lock_guard claiming(claim_mutex_);
      stalled_ = true;
    }

    std::optional<T> Take() {
      std::unique_lock lock(mutex_);
      while (slots_.empty() || !slots_.front().ready) {
        lock.unlock();
        const bool worked = Work(/*is_taker=*/true);
        lock.lock();
        if (worked) continue;
        if (slots_.empty()) return std::nullopt;
        ready_.wait(lock, [this] { return slots_.front().ready; });
      }
      Slot slot = std::move(slots_.front());
      slots_.pop_front();
      const bool was_full = slots_.size() + 1 == capacity_;
      lock.unlock();
      if (was_full) pool_.Wake();
      if (slot.failure) std::rethrow_exception(slot.failure);
      return std::move(slot.value);
    }

   private:
    struct Slot {
      std::optional<T> value;
      std::exception_ptr failure;
      bool ready = false;
    };

    bool Work(bool is_taker) {
      std::unique_lock claiming(claim_mutex_);
      if ((stalled_ && !is_taker) || IsFull()) return false;
      std::optional<Claim> claim;
      try {
        claim = claimer_();
      } catch (...) {
        claim = {[failure = std::current_exception()]() -> T { std::rethrow_exception(failure); }, false};
      }
      const bool was_stalled = std::exchange(stalled_, !claim || !claim->more_follows);
      if (!claim) return false;
      Slot& slot = AddSlot();
      claiming.unlock();
      if (was_stalled && claim->more_follows) pool_.Wake();

      Slot done{.ready = true};
      try {
        done.value = claim->work();
      } catch (...) {
        done.failure = std::current_exception();
      }
      const std::lock_guard lock(mutex_);
      slot = std::move(done);
      ready_.notify_one();
      return true;
    }

    bool IsFull() {
      const std::lock_guard lock(mutex_);
      return slots_.size() >= capacity_;
    }

    Slot& AddSlot() {
      const std::lock_guard lock(mutex_);
      return slots_.emplace_back();
    }

    WorkerPool& pool_;
    size_t capacity_;

    std::mutex claim_mutex_;
    Claimer claimer_;
    bool stalled_ = true;

    std::mutex mutex_;
    std::condition_variable ready_;
    std::deque<Slot> slots_;
  };

  std::shared_ptr<Queue> queue_;
};

}  // namespace tailrace
