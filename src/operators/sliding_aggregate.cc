#include <algorithm>

#include "operators/grouped_operator.h"

namespace tailrace {
namespace {

GroupChanges SlidingChanges(const Wiring& wiring) {
  const bool cumulative = std::get<WindowGrid>(wiring.plan.As<AggregateNode>()->window->shape).cumulative;
  return cumulative || !wiring.plan.Input()->append_only ? ChangesOf(wiring) : GroupChanges::kSlices;
}

// The final rows of a GROUP BY over windows that overlap: window(k) = window(k - 1) + entering - leaving slices.
// A row is added to one slice and a slice is handled twice, however many windows cover it.
// State: a pane per slice, dropped as it leaves; the running window; the number of the next window to close.
//   HOP(slide 1, size 2), count(*)   slices: 3 5 1   out: 3, 3+5, 8-3+1, 6-5
class SlidingAggregate final : public GroupedOperator {
 public:
  explicit SlidingAggregate(const Wiring& wiring)
      : GroupedOperator(wiring, wiring.plan.As<AggregateNode>()->calls, SlidingChanges(wiring)),
        grid_(std::get<WindowGrid>(node_.window->shape)),
        running_(context_.State().Create<KeyedState>(grouping_.Layout(), state_.Shards())),
        next_window_(context_.State().Create<Cell>(kDawn)) {}

  void Advance(const Progress& progress) override {
    const int64_t watermark = TimeWatermark(progress);
    const int64_t first_open = grid_.FirstOpen(watermark);
    for (int64_t first = NextWithRows(); first < first_open; first = NextWithRows()) {
      // The number of windows in a round adapts to their size, so that a round is about a wave.
      const int64_t end = std::min(first + windows_per_round_, first_open);
      std::vector<size_t> rows(state_.Shards());
      const auto close = [&](size_t shard, Output& output) {
        for (int64_t window = first; window < end; ++window) rows[shard] += Close(shard, window, output);
      };
      OnEachShard(RunningEntries() * (end - first), close, LeadingColumns(2 + node_.keys));
      next_window_.value = end;
      const bool small = *std::ranges::max_element(rows) * rows.size() < kWaveRows / 8;
      windows_per_round_ = std::clamp<int64_t>(small ? windows_per_round_ * 2 : windows_per_round_ / 2, 1, 256);
    }
    if (NextWithRows() != kNever) WakeAt(grid_.End(NextWithRows()));
    PassOn(WindowProgress(progress, grid_.EndWatermark(watermark), grid_.StartWatermark(watermark)));
  }

 private:
  void AssignPanes(const Batch& batch, int64_t* panes) const override { AssignSlices(grid_, batch, panes); }

  int64_t NextWithRows() const {
    if (running_.FirstPane() != kNever) return next_window_.value;
    return std::max(next_window_.value, grid_.FirstOpen(state_.FirstPane()));
  }

  size_t RunningEntries() const { return running_.NextPortion(kNever).entries; }

  // Gives the number of rows.
  size_t Close(size_t shard, int64_t window, Output& output) {
    KeyedState::Panes& slices = state_.PanesOf(shard);
    const int64_t end = grid_.End(window);
    const auto entered = slices.lower_bound(end);
    for (auto slice = slices.lower_bound(grid_.End(window - 1)); slice != entered; ++slice)
      Slide(shard, slice->second, 1);

    std::vector<Entry> groups;
    if (!running_.PanesOf(shard).empty() && !grid_.Coincides(window)) running_.Table(shard, 0).ListEntries(groups);
    if (!groups.empty()) {
      const std::vector<int64_t> ends(groups.size(), end);
      const std::vector<int64_t> starts(groups.size(), grid_.Start(window));
      output.Add(grouping_.Finish(groups, BoundColumns(ends, starts)));
    }

    // Slices leave a cumulative window all at once, so it has no more use for them.
    const int64_t next_start = grid_.Start(window + 1);
    const auto staying = grid_.cumulative ? entered : slices.lower_bound(next_start);
    if (grid_.cumulative ? next_start >= end : staying == entered) {
      running_.DropBefore(shard, kNever);
    } else if (!grid_.cumulative) {
      for (auto slice = slices.begin(); slice != staying; ++slice) Slide(shard, slice->second, -1);
    }
    state_.DropBefore(shard, staying == slices.end() ? kNever : staying->first);
    return groups.size();
  }

  void Slide(size_t shard, PaneTable& slice, int64_t sign) {
    std::vector<Entry> from;
    slice.ListEntries(from);
    std::vector<Entry> into(from.size());
    PaneTable& window = running_.Table(shard, 0);
    window.FindOrInsert(from, into.data());
    grouping_.Slide(into, from, sign);
    for (Entry group : into) {
      if (grouping_.IsEmpty(group)) window.Erase(group);
    }
    running_.Tidy(shard, 0);
  }

  const WindowGrid& grid_;
  KeyedState& running_;
  Cell& next_window_;
  int64_t windows_per_round_ = 1;
};

}  // namespace

std::unique_ptr<Consumer> MakeSlidingAggregate(const Wiring& wiring) {
  return std::make_unique<SlidingAggregate>(wiring);
}

}  // namespace tailrace
