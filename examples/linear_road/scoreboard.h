#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <iostream>
#include <mutex>
#include <span>
#include <vector>

#include "validator.h"

namespace linear_road {

// Compares the answers that come with those that should, by their number and a sum of hashes for each second and type.
class Scoreboard {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Scoreboard(int seconds) : seconds_(seconds) {}

  // Before the second's records are fed.
  void Expect(int time, std::span<const Answer> answers) {
    std::array<Digest, kTypes> expected;
    for (const Answer& answer : answers) expected[answer[0]].Add(answer);
    const std::lock_guard lock(mutex_);
    seconds_[time].expected = expected;
  }

  // When they are to be fed, if the clock counts by then.
  void SetDue(int time, Clock::time_point due) {
    const std::lock_guard lock(mutex_);
    seconds_[time].due = due;
  }

  void Receive(std::span<const Answer> answers) {
    const Clock::time_point now = Clock::now();
    const std::lock_guard lock(mutex_);
    for (const Answer& answer : answers) {
      if (answer[0] < 0 || answer[0] >= kTypes || answer[1] < 0 || answer[1] >= std::ssize(seconds_)) {
        ++strays_;
        continue;
      }
      Second& second = seconds_[answer[1]];
      second.received[answer[0]].Add(answer);
      if (second.due)
        latest_[answer[0]] = std::max(latest_[answer[0]], std::chrono::duration<double>(now - *second.due).count());
    }
    news_.notify_all();
  }

  // Until the tolls of that second have come, or none has for ten minutes.
  void AwaitTolls(int time) {
    std::unique_lock lock(mutex_);
    const Second& second = seconds_[time];
    while (second.received[0].count < second.expected[0].count && !has_ended_) {
      if (news_.wait_for(lock, std::chrono::minutes(10)) == std::cv_status::timeout) return;
    }
  }

  void End() {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
    news_.notify_all();
  }

  // Whether all are right and on time.
  bool Report() const {
    constexpr std::array kNames = {"tolls", "alerts", "balances", "spends"};
    constexpr std::array kDeadlines = {5, 5, 5, 10};
    bool holds = strays_ == 0;
    if (strays_ > 0) std::cout << strays_ << " lines are no answers\n";
    for (int type = 0; type < kTypes; ++type) {
      const auto is_wrong = [&](const Second& second) { return second.received[type] != second.expected[type]; };
      int64_t count = 0;
      for (const Second& second : seconds_) count += second.expected[type].count;
      const auto wrong = std::ranges::find_if(seconds_, is_wrong);
      std::cout << count << ' ' << kNames[type] << ": ";
      wrong == seconds_.end() ? std::cout << "right"
                              : std::cout << "WRONG, first in second " << wrong - seconds_.begin();
      if (latest_[type] > 0)
        std::cout << ", within " << latest_[type] << " s" << (latest_[type] > kDeadlines[type] ? ": LATE" : "");
      std::cout << '\n';
      holds = holds && wrong == seconds_.end() && latest_[type] <= kDeadlines[type];
    }
    return holds;
  }

 private:
  static constexpr int kTypes = 4;

  struct Digest {
    void Add(const Answer& answer) {
      uint64_t hash = 0;
      for (const int64_t field : answer) {
        hash = (hash + static_cast<uint64_t>(field) + 1) * 0x9E3779B97F4A7C15;
        hash ^= hash >> 29;
      }
      ++count;
      sum += hash;
    }
    bool operator==(const Digest&) const = default;

    int64_t count = 0;
    uint64_t sum = 0;
  };

  struct Second {
    std::optional<Clock::time_point> due;
    std::array<Digest, kTypes> expected;
    std::array<Digest, kTypes> received;
  };

  std::mutex mutex_;
  std::condition_variable news_;
  std::vector<Second> seconds_;
  std::array<double, kTypes> latest_{};
  int64_t strays_ = 0;
  bool has_ended_ = false;
};

}  // namespace linear_road
