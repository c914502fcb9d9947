#include <algorithm>

#include "operators/cql/bracket.h"
#include "operators/instants/by_instant.h"

namespace tailrace {
namespace {

// A window at each complete instant: the rows that leave and those that enter, merged by instant. Both come in the
// order of the timeline. A row that would enter and leave at one instant does neither.
//   [RANGE 3]   in:  a at 1, b at 2, c at 4   watermark 6
//               out: 1: a:+1   2: b:+1   4: a:-1, c:+1   5: b:-1
class InstantBracket final : public BracketOperator {
 public:
  explicit InstantBracket(const Wiring& wiring) : BracketOperator(wiring) {}

 private:
  void MoveTo(Extent target, bool /*has_fresh*/) override {
    settled_ = timeline_->RankOf(Clock().ended ? kNever : Clock().instant);
    for (Extent at{left_, entered_}; at.left < target.left || at.entered < target.entered;) {
      std::vector<Extent> cuts = {at};
      while (cuts.size() <= kWaveRows / kBatchRows && (at.left < target.left || at.entered < target.entered)) {
        at = cuts.emplace_back(NextCut(at, target));
      }
      Wave wave(cuts.size() - 1);
      context_.Workers().For(wave.size(), at.left - cuts[0].left + at.entered - cuts[0].entered,
                             [&](size_t i) { wave[i] = Changes(cuts[i], cuts[i + 1]); });
      Emit(std::move(wave));
    }
  }

  // Of the row with this rank. kNever if the row that decides it has not come.
  int64_t InstantOf(int64_t rank, bool leaves) const {
    const int64_t position = node_.bracket.in_rows ? rank - base_ : timeline_->TimeAt(rank);
    const int64_t moment = leaves ? times_.Exit(position) : times_.Entry(position);
    if (!node_.bracket.in_rows) return moment;
    return moment < settled_ - base_ ? timeline_->TimeAt(base_ + moment) : kNever;
  }

  // The first rank in [from, to) whose change is not before `instant`.
  int64_t FirstFrom(int64_t instant, int64_t from, int64_t to, bool leaves) const {
    while (from < to) {
      const int64_t middle = from + (to - from) / 2;
      if (InstantOf(middle, leaves) < instant) {
        from = middle + 1;
      } else {
        to = middle;
      }
    }
    return from;
  }

  // The end of the next batch. It holds whole instants, unless one is too large.
  Extent NextCut(Extent at, Extent target) const {
    constexpr auto kMost = static_cast<int64_t>(kBatchRows);
    const Extent most{std::min(target.left, at.left + kMost), std::min(target.entered, at.entered + kMost)};
    if (most.left == target.left && most.entered == target.entered) return target;
    const int64_t until = std::min(most.left < target.left ? InstantOf(most.left, true) : kNever,
                                   most.entered < target.entered ? InstantOf(most.entered, false) : kNever);
    const Extent cut{FirstFrom(until, at.left, most.left, true), FirstFrom(until, at.entered, most.entered, false)};
    if (cut.left > at.left || cut.entered > at.entered) return cut;
    const int64_t next = until == kNever ? until : until + 1;
    const int64_t left = FirstFrom(next, at.left, most.left, true);
    return left > at.left ? Extent{left, at.entered}
                          : Extent{left, std::max(at.entered + 1, FirstFrom(next, at.entered, most.entered, false))};
  }

  Column InstantsOf(const Batch& rows, int64_t first_rank, bool leaves) const {
    Column column(TypeId::kBigInt, rows.rows);
    auto* instants = column.MutableValues<int64_t>();
    const auto moment = [&](int64_t position) { return leaves ? times_.Exit(position) : times_.Entry(position); };
    if (!node_.bracket.in_rows) {
      std::transform(rows.columns[node_.time].Values<int64_t>(), rows.columns[node_.time].Values<int64_t>() + rows.rows,
                     instants, moment);
      return column;
    }
    const auto count = static_cast<int64_t>(rows.rows);
    if (node_.bracket.slide) {
      for (int64_t i = 0; i < count; ++i) {
        const bool is_same = i > 0 && moment(first_rank - base_ + i) == moment(first_rank - base_ + i - 1);
        instants[i] = is_same ? instants[i - 1] : InstantOf(first_rank + i, leaves);
      }
      return column;
    }
    std::fill_n(instants, count, kNever);
    const int64_t first = base_ + moment(first_rank - base_);
    if (first < settled_) {
      const Batch deciding = timeline_->Read(first, std::min(first + count, settled_));
      std::copy_n(deciding.columns[node_.time].Values<int64_t>(), deciding.rows, instants);
    }
    return column;
  }

  Batch OneWay(int64_t from, int64_t to, bool leaves) const {
    if (from == to) return {};
    Batch rows = timeline_->Read(from, to);
    rows.instants = InstantsOf(rows, from, leaves);
    if (leaves) rows.weights = IntegerColumn(-1, rows.rows);
    const Bracket& bracket = node_.bracket;
    if (bracket.size && (bracket.in_rows || bracket.slide > bracket.size)) {
      const Column other_way = InstantsOf(rows, from, !leaves);
      RowList fleeting;
      for (uint32_t row = 0; row < rows.rows; ++row) {
        if (rows.instants.Get<int64_t>(row) == other_way.Get<int64_t>(row)) fleeting.push_back(row);
      }
      rows = rows.Without(fleeting);
    }
    if (node_.pulses) rows.columns.clear();
    return rows;
  }

  Batch Changes(Extent from, Extent to) const {
    return MergeByInstant({OneWay(from.left, to.left, true), OneWay(from.entered, to.entered, false)});
  }

  int64_t settled_ = 0;  // The rows of complete instants.
};

// Starts RSTREAM's rhythm with the first slide that has a row before it, and stops it after the last.
class SlidePulses final : public BracketOperator {
 public:
  explicit SlidePulses(const Wiring& wiring)
      : BracketOperator(wiring), wall_clock_(wiring.InputColumns()[node_.time].time.wall_clock) {}

 private:
  void MoveTo(Extent target, bool /*has_fresh*/) override {
    if (target.entered == base_) return;
    if (entered_ == base_) Pulse(times_.Entry(timeline_->TimeAt(base_)), 1);
    const int64_t next = times_.Entry(times_.Reach(Clock(), /*by_instant=*/true));
    if (Clock().ended) Pulse(next, -1);
    if (wall_clock_) context_.WakeAt(next + 1);
  }

  void Pulse(int64_t instant, int64_t weight) {
    Emit(Batch{.rows = 1, .weights = IntegerColumn(weight, 1), .instants = IntegerColumn(instant, 1)});
  }

  bool wall_clock_;
};

}  // namespace

std::unique_ptr<Junction> MakeInstantBracket(const Wiring& wiring) {
  const BracketNode& node = *wiring.plan.As<BracketNode>();
  if (node.pulses && node.bracket.slide && !node.bracket.in_rows) return std::make_unique<SlidePulses>(wiring);
  return std::make_unique<InstantBracket>(wiring);
}

}  // namespace tailrace
