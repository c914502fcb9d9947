#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "engine/client.h"
#include "engine/feed.h"

namespace tailrace {

// Tells the client how far one run of steps has come. It is silent at first, and asks for no time while nothing moves.
class ProgressMeter {
 public:
  // Of `feeds`, it follows those that are being read.
  ProgressMeter(Client& client, std::vector<std::shared_ptr<Feed>> feeds, int64_t now);
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;
  ~ProgressMeter() { client_.ShowProgress(std::nullopt); }

  void AfterStep(bool worked, int64_t now);
  int64_t WakeTime() const { return due_; }

 private:
  struct Sample {
    int64_t time;
    int64_t rows;
  };

  Headway Measure() const;

  Client& client_;
  std::vector<std::shared_ptr<Feed>> feeds_;
  int64_t started_at_;
  double first_share_ = 0;
  int64_t due_ = kNever;
  std::deque<Sample> recent_;  // For the rate.
};

}  // namespace tailrace
