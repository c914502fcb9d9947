#include <algorithm>

#include "operators/match/match_merger.h"
#include "operators/match/range_search.h"
#include "plan/match/match_reach.h"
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
        layout_(std::make_shared<MatchLayout>(plan_, context_.Limits().pattern_states)),
        node_(layout_->node),
        time_(ReleaseColumn(node_.ordering.order, wiring.InputColumns())),
        by_arrival_(GoesByArrival(node_, *plan_.Input())),
        order_(node_.ordering.order),
        searches_(
            context_.State().Create<KeyedValues>([layout = layout_] { return std::make_unique<Search>(*layout); })),
        passed_on_(context_.State().Create<Cell>(kDawn)),
        workers_(context_.Workers().Threads() * kRangesPerThread),
        merger_(*layout_, context_, next_, [this](const Batch& batch) { Emit(batch); }) {
    order_.insert(order_.end(), node_.ordering.ties.begin(), node_.ordering.ties.end());
    if (time_) early_rows_ = &context_.State().Create<Sequencer>(order_);
    if (!time_ && !by_arrival_) all_rows_ = &context_.State().Create<RowBuffer>();
    for (size_t i = 0; i < node_.outputs.size() && time_; ++i) {
      const std::optional<int64_t> lag = LagOfOutput(node_, node_.outputs[i]);
      if (lag) lags_.emplace_back(node_.ordering.partition.size() + i, *lag);
    }
  }

  void Consume(Wave wave) override {
    if (by_arrival_) return Release(Batch::Concat(wave), kDawn, /*ended=*/false);
    for (const Batch& batch : wave) time_ ? early_rows_->Add(batch) : all_rows_->Append(batch);
  }

  void Advance(const Progress& progress) override {
    const int64_t watermark = progress.Of(time_);
    if (time_) {
      ReleaseBefore(watermark, progress.ended);
    } else if (progress.ended) {
      Release(by_arrival_ || all_rows_->Rows() == 0 ? Batch() : Sorted(all_rows_->TakeAll(), order_), kNever,
              /*ended=*/true);
    }
    // A restored search may know less of its matches than it did, but what was promised still holds.
    passed_on_.value = std::max(passed_on_.value, std::min(watermark, searches_.FirstHold()));
    Progress out{std::vector(plan_.columns.size(), kDawn), progress.ended};
    for (const auto& [column, lag] : lags_) out.watermarks[column] = ShiftWatermark(passed_on_.value, -lag);
    next_.Advance(out);
  }

 private:
  // The timer of a search that only the end of the input, or a row, can take further.
  static constexpr int64_t kAtEnd = kNever - 1;
  // A few busy keys can have most of the rows, so a thread that is done early takes another range.
  static constexpr size_t kRangesPerThread = 6;

  void ReleaseBefore(int64_t watermark, bool ended) {
    const Batch rows = early_rows_->TakeInPieces(
        watermark, kWaveRows, [&](const Batch& piece, int64_t before) { Release(piece, before, /*ended=*/false); });
    if (rows.rows > 0 || ended || searches_.FirstTimer() < watermark) Release(rows, watermark, ended);

    const int64_t due = std::min(early_rows_->FirstTime(), searches_.FirstTimer());
    if (!node_.within && searches_.FirstHold() < watermark) NoteWait(searches_.FirstHold());
    if (due >= kAtEnd) return;
    NoteWait(due);
    if (plan_.Input()->columns[*time_].time.wall_clock) context_.WakeAt(due + 1);
  }

  void Release(const Batch& rows, int64_t watermark, bool ended) {
    if (Satisfied()) return;
    using enum MatchRelease::Stamp;
    MatchRelease release{time_ ? kTime : by_arrival_ ? kArrival : kNothing, watermark, ended};
    if (rows.rows > 0 && (time_ || node_.within)) release.times = rows.columns[order_[0].column].Values<int64_t>();
    release.slices.resize((rows.rows + kBatchRows - 1) / kBatchRows);
    Parallel& threads = context_.Workers();
    threads.For(release.slices.size(), rows.rows, [&](size_t i) {
      const Batch part = rows.Slice(i * kBatchRows, std::min(kBatchRows, rows.rows - i * kBatchRows));
      MatchRelease::Slice& slice = release.slices[i];
      slice = {.first_row = i * kBatchRows, .keys = layout_->keys.PackKeys(part), .cells = layout_->Pack(part)};
      slice.runs.emplace(slice.keys.rows);
    });

    const auto for_each_range = [&](const std::function<void(const KeyRange&)>& work) {
      ForEachKeyRange(threads, rows.rows, kRangesPerThread, work);
    };
    std::vector<std::optional<RangeSearch>> ranges(workers_.size());
    for_each_range([&](const KeyRange& range) {
      std::unique_ptr<MatchWorker>& worker = workers_[range.task];
      if (!worker) worker = std::make_unique<MatchWorker>(*layout_, node_.GivesAllRows());
      ranges[range.task].emplace(*layout_, searches_, release, *worker).AddRows(range);
    });
    // Only now may attempts end, or the budget of all keys would depend on which range goes first.
    std::vector<std::vector<KeyedValues::Item*>> visited(workers_.size());
    for_each_range([&](const KeyRange& range) { visited[range.task] = ranges[range.task]->PassTime(range); });
    merger_.Drain(workers_);
    if (Satisfied()) return;
    for_each_range([&](const KeyRange& range) {
      for (std::span left = visited[range.task]; !left.empty(); left = left.subspan(1)) {
        PrefetchSearches(left);
        Pause(*left[0], ended);
      }
    });
  }

  void Pause(KeyedValues::Item& item, bool ended) {
    auto& search = item.As<Search>();
    if (ended || (search.IsIdle() && !layout_->remembers_partitions && context_.FreesState())) {
      return searches_.Erase(item);
    }
    search.Trim();
    if (!lags_.empty()) searches_.Hold(item, search.EarliestOutputTime());
    if (search.IsIdle()) return search.Shrink();
    searches_.WakeBy(item, std::min(search.NextDeadline(), kAtEnd));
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
  MatchMerger merger_;
};

}  // namespace

std::unique_ptr<Consumer> MakeMatch(const Wiring& wiring) { return std::make_unique<Match>(wiring); }

}  // namespace tailrace
