#include <algorithm>

#include "operators/operator.h"
#include "state/change_buffer.h"

namespace tailrace {
namespace {

// EMIT EVERY: nets changes, and releases them once a period has passed since the last release, or the input has ended.
// Watermarks wait with them.
// State: the changes that wait, and the time and the watermarks of the last release.
//   period 10   in:  at 0, a:+1   at 3, a:-1 b:+1   at 7, b:-1 c:+1   at 10
//               out: a:+1         none              none              a:-1, c:+1
class EmitEvery final : public Operator {
 public:
  explicit EmitEvery(const Wiring& wiring)
      : Operator(wiring),
        period_(wiring.plan.As<EmitEveryNode>()->period),
        waiting_(TypesOf(wiring.plan.columns), wiring.plan.append_only, context_.State()),
        next_release_(context_.State().Create<Cell>(kDawn).value) {
    for (size_t i = 0; i < wiring.plan.columns.size(); ++i)
      watermarks_.push_back(&context_.State().Create<Cell>(kDawn));
  }

  void Consume(Wave wave) override { waiting_.Add(wave); }

  void Advance(const Progress& progress) override {
    if (!waiting_.Empty() && (progress.ended || context_.StepTime() >= next_release_)) {
      EmitPieces(waiting_.Take());
      next_release_ = context_.StepTime() + period_;
    }
    Progress released{.ended = progress.ended};
    for (size_t i = 0; i < watermarks_.size(); ++i) {
      if (waiting_.Empty()) watermarks_[i]->value = progress.Of(i);
      released.watermarks.push_back(watermarks_[i]->value);
    }
    if (!waiting_.Empty()) context_.WakeAt(next_release_);
    next_.Advance(released);
  }

 private:
  int64_t period_;
  ChangeBuffer waiting_;
  int64_t& next_release_;
  std::vector<Cell*> watermarks_;
};

}  // namespace

std::unique_ptr<Consumer> MakeEmitEvery(const Wiring& wiring) { return std::make_unique<EmitEvery>(wiring); }

}  // namespace tailrace
