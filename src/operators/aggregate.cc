#include <algorithm>

#include "operators/grouped_operator.h"
#include "operators/recounter.h"
#include "state/due_time.h"

namespace tailrace {
namespace {

// GROUP BY, alone or by the windows of a grid: out = f(state + in) - f(state).
// State: an entry per group, erased when it is empty. Its pane is its window, or its key that a watermark bounds, and
// is dropped when the watermark passes. A final aggregate is silent until then.
//   count(*)   in:    a:+1        a:+1                  a:-2
//              out:   (a,1):+1    (a,1):-1, (a,2):+1    (a,2):-1
class Aggregate final : public GroupedOperator, public Recounter {
 public:
  explicit Aggregate(const Wiring& wiring)
      : GroupedOperator(wiring, wiring.plan.As<AggregateNode>()->calls, ChangesOf(wiring)),
        grid_(node_.window ? &std::get<WindowGrid>(node_.window->shape) : nullptr),
        closing_(ClosingColumn(input_, node_.keys)),
        is_global_(node_.keys == 0 && grid_ == nullptr),
        started_(context_.State().Create<Cell>(0)),
        order_(LeadingColumns(node_.keys + (grid_ != nullptr ? 2 : 0))) {
    if (grid_ == nullptr && closing_) order_.insert(order_.begin(), {*closing_});
  }

  void Consume(Wave wave) override {
    Start();
    GroupedOperator::Consume(std::move(wave));
  }

  void Advance(const Progress& progress) override {
    Start();
    if (grid_ == nullptr) {
      Close(progress.Of(closing_));
      if (closing_) NoteWait(state_.FirstPane());
      Progress out = progress;
      out.watermarks.resize(node_.keys + node_.calls.size());
      return PassOn(out);
    }
    const int64_t watermark = TimeWatermark(progress);
    Close(grid_->FirstOpen(watermark));
    if (state_.FirstPane() != kNever) WakeAt(grid_->End(state_.FirstPane()));
    PassOn(WindowProgress(progress, grid_->EndWatermark(watermark), grid_->StartWatermark(watermark)));
  }

  bool CanRecount() const override { return !node_.final && grid_ == nullptr && !closing_; }

  void Recount(const std::function<void(Wave)>& take) const override {
    for (size_t shard = 0; shard < state_.Shards(); ++shard) {
      std::vector<Entry> entries;
      for (auto& [pane, table] : state_.PanesOf(shard)) table.ListEntries(entries);
      for (size_t at = 0; at < entries.size(); at += kBatchRows) {
        const Failures rows =
            grouping_.Finish(std::span(entries).subspan(at, std::min(kBatchRows, entries.size() - at)), {});
        if (Batch good = rows.batch.Without(FailedRows(rows.errors)); good.rows > 0) take({std::move(good)});
      }
    }
  }

 private:
  struct Group {
    int64_t pane;
    Entry entry;
    auto operator<=>(const Group&) const = default;
  };

  // Without GROUP BY there is one group, even when there are no rows.
  void Start() {
    if (!is_global_ || std::exchange(started_.value, 1) != 0) return;
    const Failures first = grouping_.StartGlobalGroup(state_);
    if (!node_.final) Emit(first.batch);
  }

  void AssignPanes(const Batch& batch, int64_t* panes) const override {
    if (grid_ != nullptr) return AssignSlices(*grid_, batch, panes);
    if (closing_) {
      std::ranges::transform(std::span(batch.columns[*closing_].Values<int64_t>(), batch.rows), panes, BeforeTheEnd);
    } else {
      std::fill_n(panes, batch.rows, 0);
    }
  }

  // Groups of the state, and the changes that are to be merged into them.
  struct Merges {
    std::vector<Group> touched;
    std::vector<Entry> into;
    std::vector<Entry> from;
  };

  // A delta is for a slice, and goes to every window over that slice. Taking the windows in order, a few at a time,
  // keeps the pairs of windows and slices from all being listed at once.
  void Apply(size_t shard, std::span<const Delta> deltas, Output& output) override {
    std::vector<std::pair<WindowGrid::Slice, const Delta*>> slices;
    for (const Delta& delta : deltas) {
      slices.emplace_back(grid_ != nullptr ? grid_->SliceAt(delta.pane) : WindowGrid::Slice{delta.pane, delta.pane},
                          &delta);
    }
    std::sort(slices.begin(), slices.end(),
              [](const auto& a, const auto& b) { return a.second->pane < b.second->pane; });
    Merges merges;
    int64_t pane = kDawn;
    for (auto oldest = slices.begin(); oldest != slices.end(); ++pane) {
      pane = std::max(pane, oldest->first.first);
      const bool skipped = grid_ != nullptr && grid_->Coincides(pane);
      for (auto slice = oldest; !skipped && slice != slices.end() && slice->first.first <= pane; ++slice) {
        Pair(shard, pane, slice->second->groups, merges);
      }
      while (oldest != slices.end() && oldest->first.last <= pane) ++oldest;
      if (merges.from.size() >= kWaveRows || oldest == slices.end()) Merge(shard, std::exchange(merges, {}), output);
    }
  }

  void Pair(size_t shard, int64_t pane, Entries changes, Merges& merges) {
    merges.from.insert(merges.from.end(), changes.begin(), changes.end());
    merges.into.resize(merges.from.size());
    const std::span<Entry> groups = std::span(merges.into).last(changes.size());
    state_.Table(shard, pane).FindOrInsert(changes, groups.data());
    if (node_.final) return;
    for (Entry entry : groups) merges.touched.push_back({pane, entry});
  }

  void Merge(size_t shard, Merges&& merges, Output& output) {
    auto& [touched, into, from] = merges;
    if (node_.final) return grouping_.Merge(into, from);
    std::ranges::sort(touched);
    touched.erase(std::unique(touched.begin(), touched.end()), touched.end());
    std::vector<Entry> entries(touched.size());
    std::ranges::transform(touched, entries.begin(), &Group::entry);
    ReportChange(
        entries, [&] { return Finish(merges.touched); }, [&] { grouping_.Merge(merges.into, merges.from); }, output);
    EraseEmpty(shard, touched);
  }

  void EraseEmpty(size_t shard, std::span<const Group> groups) {
    std::vector<int64_t> panes;
    for (const auto& [pane, entry] : groups) {
      if (is_global_ || !grouping_.IsEmpty(entry)) continue;
      state_.Table(shard, pane).Erase(entry);
      panes.push_back(pane);
    }
    for (const int64_t pane : panes) state_.Tidy(shard, pane);
  }

  Failures Finish(std::span<const Group> groups) const {
    std::vector<Entry> entries(groups.size());
    std::ranges::transform(groups, entries.begin(), &Group::entry);
    if (grid_ == nullptr) return grouping_.Finish(entries, {});
    std::vector<int64_t> ends(groups.size());
    std::vector<int64_t> starts(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) {
      const bool same_window = i > 0 && groups[i].pane == groups[i - 1].pane;
      ends[i] = same_window ? ends[i - 1] : grid_->End(groups[i].pane);
      starts[i] = same_window ? starts[i - 1] : grid_->Start(groups[i].pane);
    }
    return grouping_.Finish(entries, BoundColumns(ends, starts));
  }

  void Close(int64_t first_open) {
    while (state_.FirstPane() < first_open) {
      if (node_.final && state_.IsSpilled(state_.FirstPane())) {
        CloseSpilled(state_.FirstPane());
        continue;
      }
      const KeyedState::Portion portion = state_.NextPortion(first_open);
      const auto close = [&](size_t shard, Output& output) {
        KeyedState::Panes& panes = state_.PanesOf(shard);
        std::vector<Group> groups;
        std::vector<Entry> entries;
        for (auto pane = panes.begin(); pane != panes.end() && pane->first < portion.limit && node_.final; ++pane) {
          entries.clear();
          pane->second.ListEntries(entries);
          ListFinal(pane->first, entries, groups);
        }
        output.Add(Finish(groups));
        state_.DropBefore(shard, portion.limit);
      };
      OnEachShard(portion.entries, close, order_);
    }
  }

  void CloseSpilled(int64_t pane) {
    state_.ReadSpilled(pane, context_.Workers(), [&](std::span<const std::vector<Entry>> piece) {
      const auto finish = [&](size_t shard, Output& output) {
        std::vector<Group> groups;
        ListFinal(pane, piece[shard], groups);
        output.Add(Finish(groups));
      };
      OnEachShard(piece[0].size() * piece.size(), finish, order_);
    });
    for (size_t shard = 0; shard < state_.Shards(); ++shard) state_.DropBefore(shard, pane + 1);
  }

  void ListFinal(int64_t pane, Entries entries, std::vector<Group>& groups) const {
    for (Entry entry : entries) {
      if (is_global_ || !grouping_.IsEmpty(entry)) groups.push_back({pane, entry});
    }
  }

  const WindowGrid* grid_;
  std::optional<size_t> closing_;
  bool is_global_;
  Cell& started_;
  std::vector<SortKey> order_;
};

}  // namespace

std::unique_ptr<Consumer> MakeAggregate(const Wiring& wiring) { return std::make_unique<Aggregate>(wiring); }

}  // namespace tailrace
