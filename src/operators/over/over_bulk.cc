#include <algorithm>

#include "operators/over/scan.h"
#include "state/row_buffer.h"
#include "state/sequencer.h"

namespace tailrace {
namespace {

// Few enough for a scan's rows to stay in the cache.
constexpr size_t kDrainRows = 256;

std::vector<SortKey> OutputOrder(const Plan& plan, std::optional<size_t> closing) {
  const Ordering& ordering = plan.As<OverNode>()->ordering;
  std::vector<SortKey> order;
  if (closing) order.push_back({*closing});
  for (const size_t column : ordering.partition) {
    if (column != closing) order.push_back({column});
  }
  order.insert(order.end(), ordering.order.begin(), ordering.order.end());
  return RepeatableOrder(plan, std::move(order));
}

// Final window functions over whole partitions: one sort and one scan. Rows come out by partition, the closing column
// first, and in order within it.
// State: the rows, until the watermark passes their partition or the input ends.
class OverBulk final : public Operator {
 public:
  explicit OverBulk(const Wiring& wiring)
      : Operator(wiring),
        layout_(wiring.plan, std::nullopt),
        closing_(ClosingColumn(wiring.InputColumns(), wiring.plan.As<OverNode>()->ordering.partition)),
        wall_clock_(closing_ && wiring.InputColumns()[*closing_].time.wall_clock),
        order_(OutputOrder(wiring.plan, closing_)),
        closing_rows_(closing_ ? &context_.State().Create<Sequencer>(order_) : nullptr),
        all_rows_(closing_ ? nullptr : &context_.State().Create<RowBuffer>()),
        errors_(wiring.plan, context_) {}

  void Consume(Wave wave) override {
    for (const Batch& batch : wave) closing_ ? closing_rows_->Add(batch) : all_rows_->Append(batch);
  }

  void Advance(const Progress& progress) override {
    if (closing_) {
      Compute(closing_rows_->TakeBefore(progress.Of(closing_)));
      NoteWait(closing_rows_->FirstTime());
      if (wall_clock_ && closing_rows_->FirstTime() != kNever) context_.WakeAt(closing_rows_->FirstTime() + 1);
    } else if (progress.ended && all_rows_->Rows() > 0) {
      Batch rows = all_rows_->TakeAll();
      rows = Sorted(rows, order_);
      Compute(std::move(rows));
    }
    Progress out = progress;
    out.watermarks.resize(layout_.format.Types().size() + layout_.calls.size(), kDawn);
    next_.Advance(out);
  }

 private:
  using Records = std::span<const Record* const>;

  void Compute(Batch&& sorted) {
    if (sorted.rows == 0) return;
    const std::vector<PackedRows> packed = PackSlices(layout_.format, std::exchange(sorted, {}), context_.Workers());
    std::vector<const Record*> records;
    for (const PackedRows& slice : packed) {
      for (const KeyedRow& row : slice.rows) records.push_back(row.record);
    }
    // Sorting by columns tells '1 day' from '24 hours', which are equal here.
    const auto is_interval = [&](const SortKey& key) {
      return layout_.format.Types()[key.column].id == TypeId::kInterval;
    };
    if (std::ranges::any_of(order_, is_interval)) {
      std::ranges::sort(records, {}, [&](const Record* record) {
        return std::pair(closing_ ? layout_.format.Integer(*record, *closing_) : 0, record->Bytes());
      });
    }

    Parallel& workers = context_.Workers();
    for (Records rest = records; !rest.empty();) {
      const size_t left = rest.size();
      std::vector<Records> shares;
      while (shares.size() < workers.Threads() && !rest.empty()) {
        shares.push_back(TakePartitions(rest, std::min(left, kWaveRows) / workers.Threads() + 1));
      }
      std::vector<Failures> outputs(shares.size());
      workers.For(shares.size(), left - rest.size(), [&](size_t i) { outputs[i] = Scan(shares[i]); });
      for (const Failures& output : outputs) Emit(WithoutFailed(output, errors_));
    }
  }

  // Whole partitions from the front, with at least `rows` rows if there are that many.
  Records TakePartitions(Records& records, size_t rows) const {
    size_t end = std::min(rows, records.size());
    const std::string_view key = layout_.format.Prefix(*records[end - 1], 0);
    while (end < records.size() && records[end]->Bytes().starts_with(key)) ++end;
    return std::exchange(records, records.subspan(end)).first(end);
  }

  Failures Scan(Records records) const {
    OverArguments arguments(layout_);
    OverResults results(layout_);
    while (!records.empty()) {
      const Records partition = TakePartitions(records, 1);
      OverTotals totals(layout_);
      for (size_t i = 0; i < partition.size() && layout_.needs_totals; ++i) totals.Add(*partition[i], 1, arguments);
      const OverSummary summary = totals.Summarize([&](bool backwards, auto visit) {
        for (size_t i = 0; i < partition.size(); ++i) {
          if (!visit(*partition[backwards ? partition.size() - 1 - i : i], 1)) return;
        }
      });
      OverScan scan(layout_);
      for (size_t count = 1; count <= partition.size(); ++count) {
        scan.Append(*partition[count - 1]);
        const bool ended = count == partition.size();
        if (ended || count % kDrainRows == 0) scan.Drain({ended}, summary, arguments, results);
      }
    }
    return results.TakeAll();
  }

  OverLayout layout_;
  std::optional<size_t> closing_;
  bool wall_clock_;
  std::vector<SortKey> order_;
  Sequencer* closing_rows_;
  RowBuffer* all_rows_;
  ErrorOutput errors_;
};

}  // namespace

std::unique_ptr<Consumer> MakeOverBulk(const Wiring& wiring) { return std::make_unique<OverBulk>(wiring); }

}  // namespace tailrace
