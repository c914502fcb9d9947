#include <algorithm>

#include "operators/cql/bracket_times.h"
#include "operators/junction.h"

namespace tailrace {
namespace {

// The time of a group of brackets. `newest` is the present: the greatest time read, or the last complete instant if a
// watermark has been moved beyond that. `instant` is the least watermark. When all inputs have ended, the present
// stays. State: those two.
class EventClock final : public Junction {
 public:
  explicit EventClock(const Wiring& wiring)
      : Junction(wiring),
        inputs_(wiring.plan.inputs),
        newest_(context_.State().Create<Cell>(kDawn).value),
        instant_(context_.State().Create<Cell>(kDawn).value) {}

 private:
  void Consume(size_t input, Wave wave) override {
    if (inputs_[input]->columns.empty()) return;
    for (const Batch& batch : wave) {
      const std::span times(batch.columns[0].Values<int64_t>(), batch.rows);
      newest_ = std::max(newest_, std::ranges::max(times));
      if (!inputs_[input]->columns[0].type.IsInteger()) continue;
      const auto [least, greatest] = std::ranges::minmax(times);
      CheckTimeHasRoom(least);
      CheckTimeHasRoom(greatest);
    }
  }

  void Advance() override {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (ProgressOf(i).newest != kDawn) CheckTimeHasRoom(ProgressOf(i).newest);
      newest_ = std::max(newest_, ProgressOf(i).newest);
    }
    if (!AllEnded()) {
      int64_t least = kNever - 1;
      for (size_t i = 0; i < inputs_.size(); ++i) least = std::min(least, WatermarkOf(i));
      instant_ = std::max(instant_, least);
      newest_ = std::max(newest_, ShiftWatermark(instant_, -1));
    }
    next_.Advance({{}, AllEnded(), newest_, instant_});
  }

  int64_t WatermarkOf(size_t input) const {
    const PlanColumns& columns = inputs_[input]->columns;
    const Progress& progress = ProgressOf(input);
    if (progress.ended || columns.empty()) return progress.Of(std::nullopt);
    // That of a window's end names a window that is still open, which is no sign that time has got there.
    const bool runs_ahead = columns[0].time.bound != TimeInfo::Bound::kNone && !columns[0].time.wall_clock;
    return runs_ahead ? std::min(progress.Of(0), ShiftWatermark(newest_, 1)) : progress.Of(0);
  }

  const Plans& inputs_;
  int64_t& newest_;
  int64_t& instant_;
};

}  // namespace

std::unique_ptr<Junction> MakeEventClock(const Wiring& wiring) { return std::make_unique<EventClock>(wiring); }

}  // namespace tailrace
