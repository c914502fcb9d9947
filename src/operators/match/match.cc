#include <algorithm>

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

  // The marks of an item.
  static constexpr size_t kVisited = 1;
  static constexpr size_t kFailed = 2;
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
    if (!node_.within && searches_.FirstHold() < watermark) NoteWait(searches_.FirstHold());
    if (due >= kAtEnd) return;
    NoteWait(due);
    if (plan_.Input()->columns[*time_].time.wall_clock) context_.WakeAt(due + 1);
  }

  // `rows` are in order, and are all that are left before the horizon.
  void Release(const Batch& rows, const Horizon& horizon) {
    if (Satisfied()) return;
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
    EmitInOrder();
    if (Satisfied()) return;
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
    // If a key exceeds its budget, the others get as far as it did, so that all before that comes out.
    int64_t failed_at = kNever;
    const auto visit = [&](KeyedValues::Item& item, int64_t time, const auto& then) {
      if (item.mark == kFailed) return;
      if (std::exchange(item.mark, kVisited) == 0) visited.push_back(&item);
      try {
        item.As<Search>().PassTime(time, worker, time_.has_value());
        then(item.As<Search>());
      } catch (const Error& error) {
        if (error.state != WorkLimits::kExceeded) throw;
        item.mark = kFailed;
        worker.decided.clear();
        worker.output.Fail(error);
        failed_at = std::min({failed_at, worker.output.stamp, kAtEnd});
      }
    };
    for (size_t row = 0; row < rows.rows; ++row) {
      Slice& slice = slices[row / kBatchRows];
      const KeyedRow& key = slice.keys.rows[row % kBatchRows];
      if (!range.Holds(key)) continue;
      const int64_t stamp = time_ ? times[row] : by_arrival_ ? static_cast<int64_t>(row) : kNever;
      if (stamp > failed_at) break;
      int64_t* cells = &slice.cells[row % kBatchRows * layout_->cells.Words()];
      KeyedValues::Item* item = searches_.Find(key);
      if (item == nullptr && layout_->IsIrrelevant(cells)) continue;
      worker.output.stamp = stamp;
      visit(item != nullptr ? *item : searches_.Insert(key), has_time ? times[row] : kDawn, [&](Search& search) {
        worker.output.stamp = stamp;
        search.Add(cells, worker);
      });
    }
    for (KeyedValues::Item* item : searches_.TakeDue(range, horizon.watermark)) {
      if (item->mark == 0) visited.push_back(item);
      item->mark = std::max(item->mark, kVisited);
    }
    for (KeyedValues::Item* item : visited) {
      if (failed_at != kNever && !time_) break;
      visit(*item, std::min(horizon.watermark, failed_at), [&](Search& search) {
        worker.output.stamp = kNever;
        if (horizon.ended && failed_at == kNever) search.Finish(worker);
      });
      item->mark = 0;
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
    searches_.WakeBy(item, std::min(search.NextDeadline(), kAtEnd));
  }

  void EmitInOrder() {
    Wave parts;
    std::vector<Finding> findings;
    std::vector<MatchOutput::Problem> problems;
    for (const std::unique_ptr<MatchWorker>& worker : workers_) {
      if (!worker) continue;
      std::ranges::move(worker->output.TakeRows(), std::back_inserter(parts));
      std::ranges::move(std::exchange(worker->findings, {}), std::back_inserter(findings));
      std::ranges::move(worker->output.TakeProblems(), std::back_inserter(problems));
    }
    std::stable_sort(problems.begin(), problems.end());
    Batch all = parts.empty() ? Batch{.columns = {Column()}} : Batch::Concat(std::exchange(parts, {}));
    std::vector<SortKey> keys = LeadingColumns(node_.ordering.partition.size());
    keys.insert(keys.begin(), {all.columns.size() - 1});
    const RowList order = all.rows > 0 ? SortedRows(all, keys) : RowList();
    const Column stamps = std::move(all.columns.back());
    all.columns.pop_back();

    // What was certain before a problem goes first, so that where a run stops does not depend on the size of a batch.
    Selection rest = order;
    const auto emit = [&](size_t count) {
      if (count > 0) node_.GivesAllRows() ? EmitRowsOf(findings, rest.first(count)) : Emit(all.Take(rest.first(count)));
      rest = rest.subspan(count);
    };
    for (const MatchOutput::Problem& problem : problems) {
      const auto is_earlier = [&](uint32_t row) { return stamps.Get<int64_t>(row) < problem.stamp; };
      emit(std::partition_point(rest.begin(), rest.end(), is_earlier) - rest.begin());
      if (problem.is_fatal && !Satisfied()) throw Error(problem.rejection.error);
      if (!Satisfied()) context_.Reject(problem.rejection);
    }
    emit(rest.size());
  }

  void EmitRowsOf(std::span<const Finding> findings, Selection order) {
    if (!writer_) writer_ = MakeWorker(/*only_lists=*/false);
    for (size_t i = 0; i < order.size() && !Satisfied(); ++i) {
      const Finding& finding = findings[order[i]];
      const int64_t matches = std::exchange(finding.partition->matches, finding.earlier_matches);
      writer_->output.Add(writer_->Trace(finding), *finding.partition);
      finding.partition->matches = matches;
      const std::vector<MatchOutput::Problem> problems = writer_->output.TakeProblems();
      if (writer_->output.Rows() < kWaveRows && i + 1 < order.size() && problems.empty()) continue;
      Wave rows = writer_->output.TakeRows();
      for (Batch& batch : rows) batch.columns.pop_back();
      EmitPieces(rows);
      for (const MatchOutput::Problem& problem : problems) context_.Reject(problem.rejection);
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
