#include <algorithm>

#include "operators/operator.h"
#include "state/row_buffer.h"
#include "state/sequencer.h"

namespace tailrace {
namespace {

// ORDER BY on final rows. Rows that tie keep the order in which they came.
// State: the rows, until the input ends. Under a LIMIT, only those that may still be among the first.
class Sort final : public Operator {
 public:
  explicit Sort(const Wiring& wiring)
      : Operator(wiring), node_(*wiring.plan.As<SortNode>()), rows_(context_.State().Create<RowBuffer>()) {}

  void Consume(Wave wave) override {
    for (const Batch& batch : wave) {
      rows_.Append(batch);
      if (node_.needed && rows_.Rows() / 2 > std::max<size_t>(*node_.needed, kBatchRows)) rows_.Append(TakeSorted());
    }
  }

  void Advance(const Progress& progress) override {
    if (progress.ended && rows_.Rows() > 0) Emit(TakeSorted());
    next_.Advance(progress);
  }

 private:
  Batch TakeSorted() {
    const Batch all = rows_.TakeAll();
    RowList order = SortedRows(all, node_.keys);
    if (node_.needed) order.resize(std::min<size_t>(order.size(), *node_.needed));
    return all.Take(order);
  }

  const SortNode& node_;
  RowBuffer& rows_;
};

// Likewise, when the first key is a time that a watermark bounds.
// State: the rows, until the watermark passes them.
class SortByTime final : public Operator {
 public:
  SortByTime(const Wiring& wiring, size_t time)
      : Operator(wiring),
        time_(time),
        wall_clock_(wiring.InputColumns()[time].time.wall_clock),
        rows_(context_.State().Create<Sequencer>(wiring.plan.As<SortNode>()->keys)) {}

  void Consume(Wave wave) override {
    for (const Batch& batch : wave) rows_.Add(batch);
  }

  void Advance(const Progress& progress) override {
    Emit(rows_.TakeBefore(progress.Of(time_)));
    NoteWait(rows_.FirstTime());
    if (wall_clock_ && rows_.FirstTime() != kNever) context_.WakeAt(rows_.FirstTime() + 1);
    next_.Advance(progress);
  }

 private:
  size_t time_;
  bool wall_clock_;
  Sequencer& rows_;
};

}  // namespace

std::unique_ptr<Consumer> MakeSort(const Wiring& wiring) {
  const std::optional<size_t> time = ReleaseColumn(wiring.plan.As<SortNode>()->keys, wiring.InputColumns());
  if (time) return std::make_unique<SortByTime>(wiring, *time);
  return std::make_unique<Sort>(wiring);
}

}  // namespace tailrace
