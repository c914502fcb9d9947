#include <algorithm>

#include "operators/operator.h"
#include "state/row_buffer.h"

namespace tailrace {
namespace {

// ORDER BY on final rows. Rows that tie keep the order in which they came.
// State: the rows, until the input ends or, if the first key is a window's bound, until the watermark passes them.
// Under a LIMIT, only the rows that may still be among the first.
class Sort final : public Operator {
 public:
  explicit Sort(const Wiring& wiring)
      : Operator(wiring),
        node_(*wiring.plan.As<SortNode>()),
        release_(ReleaseColumn(node_.keys, wiring.InputColumns())),
        rows_(context_.State().Create<RowBuffer>()),
        released_(context_.State().Create<Cell>(kDawn)) {}

  void Consume(Wave wave) override {
    for (const Batch& batch : wave) {
      rows_.Append(batch);
      if (node_.needed && rows_.Rows() / 2 > std::max<size_t>(*node_.needed, kBatchRows)) rows_.Append(TakeSorted());
    }
  }

  void Advance(const Progress& progress) override {
    const int64_t watermark = progress.Of(release_);
    if (std::exchange(released_.value, watermark) != watermark && rows_.Rows() > 0) {
      const Batch sorted = TakeSorted();
      size_t final = sorted.rows;
      if (release_) {
        const auto* times = sorted.columns[*release_].Values<int64_t>();
        final = std::lower_bound(times, times + sorted.rows, watermark) - times;
      }
      rows_.Append(sorted.Slice(final, sorted.rows - final));
      Emit(sorted.Slice(0, final));
    }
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
  std::optional<size_t> release_;
  RowBuffer& rows_;
  Cell& released_;
};

}  // namespace

std::unique_ptr<Consumer> MakeSort(const Wiring& wiring) { return std::make_unique<Sort>(wiring); }

}  // namespace tailrace
