#include <algorithm>
#include <iterator>

#include "operators/cql/bracket_times.h"
#include "operators/operator.h"
#include "state/timeline.h"

namespace tailrace {
namespace {

// Puts the rows of a stream on a timeline, where the brackets above read them.
// State: the rows, until all of those brackets have passed them.
class TimelineKeeper final : public Operator {
 public:
  explicit TimelineKeeper(const Wiring& wiring)
      : Operator(wiring),
        time_(wiring.plan.As<TimelineNode>()->time),
        timeline_(context_.State().Create<Timeline>(time_)) {}

  void Consume(Wave wave) override { std::ranges::move(wave, std::back_inserter(arrived_)); }

  void Advance(const Progress& progress) override {
    timeline_.Append(std::exchange(arrived_, {}), progress.Of(time_));
    Progress out = progress;
    if (const Batch& fresh = timeline_.Fresh(); fresh.rows > 0) {
      CheckTimeHasRoom(fresh.columns[time_].Get<int64_t>(0));  // The clock looks at the newest.
      out.newest = std::max(out.newest, fresh.columns[time_].Get<int64_t>(fresh.rows - 1));
    }
    next_.Advance(out);
  }

 private:
  size_t time_;
  Timeline& timeline_;
  Wave arrived_;  // In the step in progress.
};

}  // namespace

std::unique_ptr<Consumer> MakeTimeline(const Wiring& wiring) { return std::make_unique<TimelineKeeper>(wiring); }

}  // namespace tailrace
