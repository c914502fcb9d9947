#pragma once

#include <deque>
#include <span>
#include <utility>
#include <vector>

#include "operators/junction.h"

namespace tailrace {

// A junction that takes its inputs in order of instant, and within an instant the last input first. A change is passed
// on as soon as no input can deliver an earlier one, so the input that delivers last in a step streams through.
// The changes of an input without instants happen at the first instant that was incomplete when the step began.
// State: that instant. All inputs end a step at the same one, so no row waits from one step to the next.
//   in:   right: 2 5, advanced   left: 1 3         left: 4, advanced
//   out:  none                   {1 3}, {2}        {4}, {5}
class Aligner : public Junction {
 protected:
  explicit Aligner(const Wiring& wiring);

  // A batch for each input, some of them empty. Nothing that comes later is before any of their rows.
  virtual void Take(std::span<const Batch> stretch) = 0;
  // All changes of the step have been taken. Gives the progress of the output.
  virtual Progress EndStep() = 0;

  // Adds to the output, which goes on in waves of large batches. Instants ascend from one call to the next.
  void Collect(Batch batch);
  // No change of this step is earlier.
  int64_t FirstInstant() const { return first_instant_; }
  // Once all inputs have advanced: the first instant that is not complete.
  int64_t NextInstant() const;

  const Plan& plan_;

 private:
  // An instant, and the turn of an input within it.
  using Position = std::pair<int64_t, size_t>;

  struct Queue {
    std::deque<Batch> batches;
    int64_t last_instant = kDawn;  // That it has delivered in this step.
    bool advanced = false;
  };

  void Consume(size_t input, Wave wave) final;
  void Arrive(size_t input) final;
  void Advance() final;

  size_t TurnOf(size_t input) const { return queues_.size() - 1 - input; }
  Position Limit() const;
  Batch TakeFront(size_t input, Position limit);
  void Release();
  void MergeScraps();
  void Flush();

  int64_t& first_instant_;
  std::vector<Queue> queues_;

  Wave out_;
  Wave scraps_;  // Small batches that follow those.
  size_t out_rows_ = 0;
  size_t scrap_rows_ = 0;
};

}  // namespace tailrace
