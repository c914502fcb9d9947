#include <algorithm>
#include <tuple>

#include "operators/match/search.h"
#include "plan/match/match_reach.h"
#include "state/keyed_values.h"
#include "state/row_buffer.h"
#include "state/sequencer.h"

namespace tailrace {
namespace {

// MATCH_RECOGNIZE. A match comes out once the watermark has passed the row that settles it, or has reached the deadline
// that does. Matches come out in order of that time, and then of their keys.
// State: the rows that are not in order yet, and a Search for each partition, with the rows from its first open start
// on. A partition without one is dropped, unless PREV, ^ or MATCH_NUMBER need its past.
//   A B+ WITHIN 10   in:   (1, a), (2, b), watermark 5      watermark 11
//                    out:  watermark 2                      the match of 1 and 2, watermark 11
class Match final : public Operator {
 public:
  explicit Match(const Wiring& wiring)
      : Operator(wiring),
        plan_(wiring.plan),
        layout_(std::make_shared<MatchLayout>(plan_)),
        node_(layout_->node),
        time_(ReleaseColumn(node_.ordering.order, wiring.InputColumns())),
        by_arrival_(GoesByArrival(node_, *plan_.Input())),
        order_(node_.ordering.order),
        searches_(
            context_.State().Create<KeyedValues>([layout = layout_] { return std::make_unique<Search>(*layout); })),
        passed_on_(context_.State().Create<Cell>(kDawn)),
        workers_(context_.Workers().Threads()) {
    order_.insert(order_.end(), node_.ordering.ties.begin(), node_.ordering.ties.end());
    if (time_) early_rows_ = &context_.State().Create<Sequencer>(order_);
    if (!time_ && !by_arrival_) all_rows_ = &context_.State().Create<RowBuffer>();
    for (size_t i = 0; i < node_.outputs.size() && time_; ++i) {
      const std::optional<int64_t> lag = LagOfOutput(node_, node_.outputs[i]);
      if (lag) lags_.emplace_back(node_.ordering.partition.size() + i, *lag);
    }
  }

  void Consume(Wave wave) override {
    if (by_arrival_) return Release(Batch::Concat(wave), {});
    for (const Batch& batch : wave) time_ ? early_rows_->Add(batch) : all_rows_->Append(batch);
  }

  void Advance(const Progress& progress) override {
    const int64_t watermark = progress.Of(time_);
    if (time_) {
      ReleaseBefore(watermark, progress.ended);
    } else if (progress.ended) {
      Release(by_arrival_ || all_rows_->Rows() == 0 ? Batch() : Sorted(all_rows_->TakeAll(), order_), {kNever, true});
    }
    // A restored search may know less of its matches than it did, but what was promised still holds.
    passed_on_.value = std::max(passed_on_.value, std::min(watermark, searches_.FirstHold()));
    Progress out{std::vector(plan_.columns.size(), kDawn), progress.ended};
    for (const auto& [column, lag] : lags_) out.watermarks[column] = ShiftWatermark(passed_on_.value, -lag);
    next_.Advance(out);
  }

 private:
  using Items = std::vector<KeyedValues::Item*>;

  struct Horizon {
    int64_t watermark = kDawn;
    bool ended = false;
  };
  struct Slice {
    PackedRows keys;
    std::vector<int64_t> cells;
  };

  // The timer of a search that only the end of the input, or a row, can take further.
  static constexpr int64_t kAtEnd = kNever - 1;

  void ReleaseBefore(int64_t watermark, bool ended) {
    Batch rows = early_rows_->TakeBefore(watermark);
    while (rows.rows > kWaveRows) {
      const auto* times = rows.columns[*time_].Values<int64_t>();
      const size_t count = std::upper_bound(times, times + rows.rows, times[kWaveRows - 1]) - times;
      if (count == rows.rows) break;
      Release(rows.Slice(0, count), {times[count]});
      rows = rows.Slice(count, rows.rows - count);
    }
    if (rows.rows > 0 || ended || searches_.FirstTimer() < watermark) Release(rows, {watermark, ended});

    const int64_t due = std::min(early_rows_->FirstTime(), searches_.FirstTimer());
    if (due >= kAtEnd) return;
    NoteWait(due);
    if (plan_.Input()->columns[*time_].time.wall_clock) context_.WakeAt(due + 1);
  }

  // `rows` are in order, and are all that are left before the horizon.
  void Release(const Batch& rows, const Horizon& horizon) {
    Parallel& threads = context_.Workers();
    std::vector<Slice> slices((rows.rows + kBatchRows - 1) / kBatchRows);
    threads.For(slices.size(), rows.rows, [&](size_t i) {
      const Batch part = rows.Slice(i * kBatchRows, std::min(kBatchRows, rows.rows - i * kBatchRows));
      slices[i] = {layout_->keys.PackKeys(part), layout_->Pack(part)};
    });
    std::vector<Items> visited(threads.Threads());
    ForEachKeyRange(threads, rows.rows, [&](const KeyRange& range) {
      std::unique_ptr<MatchWorker>& worker = workers_[range.task];
      if (!worker) worker = MakeWorker(node_.GivesAllRows());
      visited[range.task] = SearchRange(rows, slices, range, horizon, *worker);
    });
    ReportProblems(workers_);
    EmitInOrder();
    ForEachKeyRange(threads, rows.rows, [&](const KeyRange& range) {
      for (KeyedValues::Item* item : visited[range.task]) Pause(*item, horizon);
    });
  }

  std::unique_ptr<MatchWorker> MakeWorker(bool only_lists) const {
    return std::make_unique<MatchWorker>(*layout_, context_.Limits().pattern_states, only_lists);
  }

  // Without a time or an order of arrival, all stamps are the same, and so the output is by partition.
  Items SearchRange(const Batch& rows, std::span<Slice> slices, const KeyRange& range, const Horizon& horizon,
                    MatchWorker& worker) {
    const bool has_time = rows.rows > 0 && (time_ || node_.within);
    const int64_t* times = has_time ? rows.columns[order_[0].column].Values<int64_t>() : nullptr;
    Items visited;
    const auto visit = [&](KeyedValues::Item& item) -> Search& {
      if (std::exchange(item.mark, 1) == 0) visited.push_back(&item);
      return item.As<Search>();
    };
    for (size_t row = 0; row < rows.rows; ++row) {
      Slice& slice = slices[row / kBatchRows];
      const KeyedRow& key = slice.keys.rows[row % kBatchRows];
      if (!range.Holds(key)) continue;
      int64_t* cells = &slice.cells[row % kBatchRows * layout_->cells.Words()];
      KeyedValues::Item* item = searches_.Find(key);
      if (item == nullptr && layout_->IsIrrelevant(cells)) continue;
      Search& search = visit(item != nullptr ? *item : searches_.Insert(key));
      search.PassTime(has_time ? times[row] : kDawn, worker, time_.has_value());
      worker.output.stamp = time_ ? times[row] : by_arrival_ ? static_cast<int64_t>(row) : kNever;
      search.Add(cells, worker);
    }
    for (KeyedValues::Item* item : searches_.TakeDue(range, horizon.watermark)) visit(*item);
    for (KeyedValues::Item* item : visited) {
      item->mark = 0;
      auto& search = item->As<Search>();
      search.PassTime(horizon.watermark, worker, time_.has_value());
      worker.output.stamp = kNever;
      if (horizon.ended) search.Finish(worker);
    }
    return visited;
  }

  void Pause(KeyedValues::Item& item, const Horizon& horizon) {
    auto& search = item.As<Search>();
    if (horizon.ended || (search.IsIdle() && !layout_->remembers_partitions && context_.FreesState())) {
      return searches_.Erase(item);
    }
    search.Trim();
    if (!lags_.empty()) searches_.Hold(item, search.EarliestOutputTime());
    if (search.IsIdle()) return search.Shrink();
    searches_.WakeBy(item, search.NextDeadline() - 1);
  }

  void ReportProblems(std::span<const std::unique_ptr<MatchWorker>> workers) {
    std::vector<MatchOutput::Problem> problems;
    for (const std::unique_ptr<MatchWorker>& worker : workers) {
      if (worker) std::ranges::move(worker->output.TakeProblems(), std::back_inserter(problems));
    }
    std::stable_sort(problems.begin(), problems.end(), [](const auto& a, const auto& b) {
      return std::tie(a.stamp, a.rejection.record) < std::tie(b.stamp, b.rejection.record);
    });
    for (const MatchOutput::Problem& problem : problems) context_.Reject(problem.rejection);
  }

  void EmitInOrder() {
    Wave parts;
    std::vector<Finding> findings;
    for (const std::unique_ptr<MatchWorker>& worker : workers_) {
      if (!worker) continue;
      std::ranges::move(worker->output.TakeRows(), std::back_inserter(parts));
      std::ranges::move(std::exchange(worker->findings, {}), std::back_inserter(findings));
    }
    if (parts.empty()) return;
    Batch all = Batch::Concat(std::exchange(parts, {}));
    std::vector<SortKey> keys = LeadingColumns(node_.ordering.partition.size());
    keys.insert(keys.begin(), {all.columns.size() - 1});
    const RowList order = SortedRows(all, keys);
    if (node_.GivesAllRows()) return EmitRowsOf(findings, order);
    all.columns.pop_back();
    Emit(all.Take(order));
  }

  void EmitRowsOf(std::span<const Finding> findings, Selection order) {
    if (!writer_) writer_ = MakeWorker(/*only_lists=*/false);
    for (size_t i = 0; i < order.size() && !Satisfied(); ++i) {
      const Finding& finding = findings[order[i]];
      const int64_t matches = std::exchange(finding.partition->matches, finding.earlier_matches);
      writer_->output.stamp = static_cast<int64_t>(i);
      writer_->output.Add(writer_->Trace(finding), *finding.partition);
      finding.partition->matches = matches;
      if (writer_->output.Rows() < kWaveRows && i + 1 < order.size()) continue;
      ReportProblems({&writer_, 1});
      Wave rows = writer_->output.TakeRows();
      for (Batch& batch : rows) batch.columns.pop_back();
      EmitPieces(rows);
    }
  }

  const Plan& plan_;
  std::shared_ptr<const MatchLayout> layout_;  // The searches point to it, and may outlive the operator.
  const MatchNode& node_;
  std::optional<size_t> time_;
  bool by_arrival_;
  std::vector<SortKey> order_;
  std::vector<std::pair<size_t, int64_t>> lags_;  // Of the columns that are times.
  KeyedValues& searches_;
  Cell& passed_on_;
  Sequencer* early_rows_ = nullptr;
  RowBuffer* all_rows_ = nullptr;
  std::vector<std::unique_ptr<MatchWorker>> workers_;
  std::unique_ptr<MatchWorker> writer_;
};

}  // namespace

std::unique_ptr<Consumer> MakeMatch(const Wiring& wiring) { return std::make_unique<Match>(wiring); }

}  // namespace tailrace
