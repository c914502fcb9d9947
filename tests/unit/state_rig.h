#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>

#include <gtest/gtest.h>
#include <optional>
#include "base/random.h"
#include "runtime/worker_pool.h"
#include "state/spill/spiller.h"
#include "state/state_image.h"

namespace tailrace {

// A store of containers that is saved, spilled and restored as an engine would, but at any moment.
class StateRig final : private StateHome {
 public:
  explicit StateRig(bool spills = false) : spills_(spills) {}

  StateStore& State() { return *state_; }
  Parallel& Workers() { return *workers_; }

  // `build` makes the containers. Unless it is the first time, they then get what was saved of the last ones.
  void Restart(size_t threads, const std::function<void()>& build) {
    const std::optional<std::string> heads =
        state_ ? std::optional(StateImage::Capture(*state_, *workers_)) : std::nullopt;
    state_ = std::make_unique<StateStore>(spills_ ? &*kShared->spiller : nullptr);
    workers_ = std::make_unique<WorkerPool>(threads);
    workers_->ShareEveryJob();
    build();
    if (heads) state_->Restore(*heads, *this, *workers_);
    state_->Track(*this);
  }

  // What may happen between two steps: nothing, a flush of some or all, or an eviction.
  void Disturb() {
    const int64_t choice = random_.Below(8);
    if (choice < 3) state_->Flush(1 + random_.Below(choice == 0 ? 4 : 100), *workers_);
    if (choice == 3) Checkpoint();
    if (choice == 4) Evict();
  }
  void Evict() const {
    if (spills_) kShared->spiller->Relieve();
  }

  // Gives the bytes that have been written since the last.
  size_t Checkpoint() { return StateImage::Capture(*state_, *workers_).size() + written_.exchange(0); }
  // Without what later changes have outdated.
  size_t SavedBytes() {
    const size_t heads = StateImage::Capture(*state_, *workers_).size();
    return heads + image_.Bytes();
  }

 private:
  struct CountingSink final : DeltaSink {
    CountingSink(DeltaSink& to, std::atomic<size_t>& total) : next(to), bytes(total) {}
    void Write(Delta delta) override {
      bytes += delta.changes.Bytes().size();
      next.Write(std::move(delta));
    }

    DeltaSink& next;
    std::atomic<size_t>& bytes;
  };

  // One for all, since its store takes a while to open. It has to close before RocksDB's own statics go.
  struct Shared final : testing::Environment {
    Shared() : workers(1) {}
    void SetUp() override { spiller.emplace(SpillOptions{.evicts_all = true}, workers); }
    void TearDown() override { spiller.reset(); }

    WorkerPool workers;
    std::optional<Spiller> spiller;
  };
  static inline auto* const kShared = static_cast<Shared*>(testing::AddGlobalTestEnvironment(new Shared));

  DeltaSink& SinkFor(size_t container) override {
    while (sinks_.size() <= container) sinks_.emplace_back(image_.SinkFor(sinks_.size()), written_);
    return sinks_[container];
  }
  const SavedParts& SavedBy(size_t container) override { return image_.SavedBy(container); }

  bool spills_;
  Random random_{0};
  std::atomic<size_t> written_ = 0;
  StateImage image_;
  std::deque<CountingSink> sinks_;
  std::unique_ptr<WorkerPool> workers_;
  std::unique_ptr<StateStore> state_;
};

}  // namespace tailrace
