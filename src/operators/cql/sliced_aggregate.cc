#include <algorithm>

#include "operators/cql/bracket_times.h"
#include "operators/grouped_operator.h"

namespace tailrace {
namespace {

// GROUP BY over [RANGE d SLIDE s], without keeping a row. The rows that enter together and leave together are a slice.
// At a multiple of s, the slices that enter are added to the window and those that leave are taken out, so only their
// groups are looked at. Without instants, a row that comes for a slice in the window revises it.
// State: a pane per slice, dropped as it leaves; the window; the instant that it stands at.
//   [RANGE 2 SLIDE 1], count(*)   slices: 3 5 1   window: 3, 3+5, 8-3+1, 6-5
class SlicedAggregate final : public GroupedOperator {
 public:
  explicit SlicedAggregate(const Wiring& wiring)
      : GroupedOperator(wiring, wiring.plan.As<AggregateNode>()->calls, GroupChanges::kSlices),
        sliced_(*node_.sliced),
        times_(sliced_.bracket),
        window_(
            context_.State().Create<KeyedState>(grouping_.Layout(), state_.Shards(), KeyedState::Keeping::kSpilling)),
        now_(context_.State().Create<Cell>(kDawn).value),
        started_(context_.State().Create<Cell>(0)) {}

  void Advance(const Progress& progress) override {
    Start();
    const int64_t reach = std::max(now_, times_.Reach(progress, sliced_.by_instant));
    if (NextChange() <= reach) {
      OnEachShard(state_.CountEntries(), [&](size_t shard, Output& output) {
        for (int64_t at = now_, next = 0; at < reach && (next = NextChange(shard, at)) <= reach;) {
          const int64_t to = sliced_.by_instant ? next : reach;
          if (sliced_.by_instant) output.instant = to;
          Slide(shard, std::exchange(at, to), to, output);
        }
      });
    }
    now_ = reach;
    if (node_.final && progress.ended) EmitWindow();
    if (const int64_t next = NextChange(); next != kNever && input_[sliced_.time].time.wall_clock) {
      context_.WakeAt(next + 1);
    }
    Progress out = progress;
    out.watermarks.assign(node_.keys + node_.calls.size(), kDawn);
    PassOn(out);
  }

 private:
  void Start() {
    if (node_.keys > 0 || std::exchange(started_.value, 1) != 0) return;
    Batch first = grouping_.StartGlobalGroup(window_).batch;
    if (sliced_.by_instant) first.instants = IntegerColumn(kDawn, 1);
    if (!node_.final) Emit(first);
  }

  // A slice goes by the time at which it starts.
  void AssignPanes(const Batch& batch, int64_t* panes) const override {
    const auto* times = batch.columns[sliced_.time].Values<int64_t>();
    int64_t from = 0;
    int64_t until = 0;
    int64_t pane = kNoPane;
    for (size_t row = 0; row < batch.rows; ++row) {
      if (times[row] < from || times[row] >= until) {
        const int64_t entry = times_.Entry(times[row]);
        const int64_t exit = times_.Exit(times[row]);
        from = std::max(times_.EnteredBy(times[row]), times_.LeftBy(exit - 1));
        until = std::min(entry, times_.LeftBy(exit));
        pane = entry < exit && exit > now_ ? from : kNoPane;
      }
      panes[row] = pane;
    }
  }

  void Apply(size_t shard, std::span<const Delta> deltas, Output& output) override {
    for (const Delta& delta : deltas) {
      PaneTable& slice = state_.Table(shard, delta.pane);
      if (times_.Entry(delta.pane) > now_) {
        grouping_.MergeInto(slice, delta.groups);
        continue;
      }
      std::vector<Entry> groups(delta.groups.size());
      slice.FindOrInsert(delta.groups, groups.data());
      std::vector<Entry> totals(groups.size());
      window_.Table(shard, 0).FindOrInsert(groups, totals.data());
      Change(shard, totals, output, [&] {
        grouping_.Slide(totals, groups, -1);
        grouping_.Merge(groups, delta.groups);
        grouping_.Slide(totals, groups, 1);
      });
    }
  }

  int64_t NextChange(size_t shard, int64_t after) const {
    const KeyedState::Panes& slices = state_.PanesOf(shard);
    if (slices.empty()) return kNever;
    const auto waiting = after == kDawn ? slices.begin() : slices.lower_bound(times_.EnteredBy(after));
    return std::min(times_.Exit(slices.begin()->first),
                    waiting == slices.end() ? kNever : times_.Entry(waiting->first));
  }

  int64_t NextChange() const {
    int64_t next = kNever;
    for (size_t shard = 0; shard < state_.Shards(); ++shard) next = std::min(next, NextChange(shard, now_));
    return next;
  }

  void Slide(size_t shard, int64_t from, int64_t to, Output& output) {
    KeyedState::Panes& slices = state_.PanesOf(shard);
    const int64_t entered = from == kDawn ? kDawn : times_.EnteredBy(from);
    const int64_t left = times_.LeftBy(to);
    std::vector<Entry> groups;
    const auto list = [&](int64_t begin, int64_t end) {
      for (auto slice = slices.lower_bound(begin); slice != slices.end() && slice->first < end; ++slice) {
        slice->second.ListEntries(groups);
      }
      return groups.size();
    };
    const size_t leaving = list(kDawn, std::min(entered, left));
    list(std::max(entered, left), times_.EnteredBy(to));
    std::vector<Entry> totals(groups.size());
    window_.Table(shard, 0).FindOrInsert(groups, totals.data());
    Change(shard, totals, output, [&] {
      grouping_.Slide(Entries(totals).first(leaving), Entries(groups).first(leaving), -1);
      grouping_.Slide(Entries(totals).subspan(leaving), Entries(groups).subspan(leaving), 1);
    });
    state_.DropBefore(shard, left);
  }

  // Reports what `change` does to these groups of the window.
  void Change(size_t shard, std::vector<Entry> touched, Output& output, const std::function<void()>& change) {
    std::ranges::sort(touched);
    touched.erase(std::unique(touched.begin(), touched.end()), touched.end());
    if (node_.final) {
      change();
    } else {
      ReportChange(
          touched, [&] { return grouping_.Finish(touched, {}); }, change, output);
    }
    for (Entry group : touched) {
      if (node_.keys > 0 && grouping_.IsEmpty(group)) window_.Table(shard, 0).Erase(group);
    }
    window_.Tidy(shard, 0);
  }

  void EmitWindow() {
    const auto finish = [&](size_t shard, Output& output) {
      std::vector<Entry> groups;
      window_.Table(shard, 0).ListEntries(groups);
      output.Add(grouping_.Finish(groups, {}));
    };
    OnEachShard(window_.CountEntries(), finish, LeadingColumns(node_.keys));
  }

  const SlicedBracket& sliced_;
  BracketTimes times_;
  KeyedState& window_;
  int64_t& now_;
  Cell& started_;
};

}  // namespace

std::unique_ptr<Consumer> MakeSlicedAggregate(const Wiring& wiring) {
  return std::make_unique<SlicedAggregate>(wiring);
}

}  // namespace tailrace
