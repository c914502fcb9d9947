#include <algorithm>

#include "operators/operator.h"
#include "state/row_set.h"

namespace tailrace {
namespace {

// EMIT AFTER: hides the rows of a window until the newest event time is far enough past it, or it closes. From then on
// its changes pass.
// State: the hidden rows, netted, by their window.
//   w ends at 10, after 2   in:  at 5, (w,1):+1   at 9, (w,1):-1 (w,2):+1   at 12      (w,2):-1 (w,3):+1
//                           out: none             none                      (w,2):+1   (w,2):-1 (w,3):+1
class EmitAfter final : public Operator {
 public:
  explicit EmitAfter(const Wiring& wiring)
      : Operator(wiring),
        node_(*wiring.plan.As<EmitAfterNode>()),
        hidden_(context_.State().Create<RowSet>(TypesOf(wiring.plan.columns), node_.bound)),
        shown_before_(context_.State().Create<Cell>(kDawn).value) {}

  void Consume(Wave wave) override {
    for (Batch& batch : wave) {
      const auto* bounds = batch.columns[node_.bound].Values<int64_t>();
      RowList early;
      for (uint32_t row = 0; row < batch.rows; ++row) {
        if (bounds[row] >= shown_before_) early.push_back(row);
      }
      hidden_.Apply(batch.Take(early));
      batch = batch.Without(early);
    }
    Emit(std::move(wave));
  }

  void Advance(const Progress& progress) override {
    const int64_t newest = context_.NewestEventTime();
    shown_before_ =
        std::max({shown_before_, progress.Of(node_.bound), newest == kDawn ? kDawn : newest - node_.delay + 1});
    for (Batch due; (due = hidden_.TakeBefore(shown_before_)).rows > 0;) Emit(due);
    next_.Advance(progress);
  }

 private:
  const EmitAfterNode& node_;
  RowSet& hidden_;
  int64_t& shown_before_;
};

}  // namespace

std::unique_ptr<Consumer> MakeEmitAfter(const Wiring& wiring) { return std::make_unique<EmitAfter>(wiring); }

}  // namespace tailrace
