#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/calendar.h"

namespace tailrace {

class Dataflow;

// Which dataflows have to be advanced, and when. A step looks at no others.
class Agenda {
 public:
  // Dataflows are numbered in the order of their creation, so each comes after the views that it reads.
  int64_t NextNumber() { return ++numbered_; }
  int64_t LastNumber() const { return numbered_; }
  void GoOnFrom(int64_t last_number) { numbered_ = last_number; }

  // For the step in progress.
  void Add(int64_t number, Dataflow& dataflow) {
    due_.emplace_back(number, &dataflow);
    std::ranges::push_heap(due_, std::greater<>());
  }
  void Remove(int64_t number) {
    std::erase_if(due_, [&](const auto& entry) { return entry.first == number; });
    std::ranges::make_heap(due_, std::greater<>());
  }
  void Clear() { due_.clear(); }
  bool Empty() const { return due_.empty(); }
  // The oldest.
  Dataflow& Take() {
    std::ranges::pop_heap(due_, std::greater<>());
    Dataflow& next = *due_.back().second;
    due_.pop_back();
    return next;
  }

  // kNever stands for no timer.
  void MoveTimer(int64_t number, Dataflow& dataflow, int64_t from, int64_t to) {
    if (from == to) return;
    timers_.erase({from, number});
    if (to != kNever) timers_[{to, number}] = &dataflow;
  }
  int64_t FirstTimer() const { return timers_.empty() ? kNever : timers_.begin()->first.first; }
  std::vector<Dataflow*> TimersUpTo(int64_t time) const {
    std::vector<Dataflow*> ringing;
    for (auto timer = timers_.begin(); timer != timers_.end() && timer->first.first <= time; ++timer) {
      ringing.push_back(timer->second);
    }
    return ringing;
  }

 private:
  int64_t numbered_ = 0;
  std::vector<std::pair<int64_t, Dataflow*>> due_;  // A heap.
  std::map<std::pair<int64_t, int64_t>, Dataflow*> timers_;
};

}  // namespace tailrace
