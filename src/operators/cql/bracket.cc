#include "operators/cql/bracket.h"

#include <algorithm>

namespace tailrace {
namespace {

// A window as it is at present, with the rows that the watermark has not passed too. A step gives its net change, so a
// row that enters and leaves within it costs nothing. A final one gives what it holds when the clock stops.
//   [ROWS 2]   in:  a, b, c       d
//              out: b:+1, c:+1    b:-1, d:+1
class PresentBracket final : public BracketOperator {
 public:
  explicit PresentBracket(const Wiring& wiring) : BracketOperator(wiring) {}

 private:
  void MoveTo(Extent target, bool has_fresh) override {
    if (node_.final) {
      if (Clock().ended) EmitRanks(target.left, target.entered, 1);
      return;
    }
    if (has_fresh) {
      // Rows that came out of order shift the ranks, and those that land between the two are in the window.
      const size_t before = timeline_->FreshBefore(left_);
      const size_t inside = timeline_->FreshBefore(entered_) - before;
      if (inside > 0) Emit(timeline_->Fresh().Slice(before, inside));
      left_ += static_cast<int64_t>(before);
      entered_ += static_cast<int64_t>(before + inside);
    }
    EmitRanks(left_, std::min(entered_, target.left), -1);
    EmitRanks(std::max(left_, target.entered), entered_, -1);
    EmitRanks(target.left, std::min(target.entered, left_), 1);
    EmitRanks(std::max(target.left, entered_), target.entered, 1);
  }
};

// All rows so far, at present: they pass as they come, and so need no timeline. It gives the progress of the clock.
// State: none.
class OpenBracket final : public Junction {
 public:
  explicit OpenBracket(const Wiring& wiring) : Junction(wiring) {}

 private:
  void Consume(size_t /*input*/, Wave wave) override { Emit(std::move(wave)); }

  void Advance() override {
    Progress out = ProgressOf(1);
    out.watermarks = ProgressOf(0).watermarks;
    if (ProgressOf(0).ended) std::ranges::fill(out.watermarks, kNever);
    next_.Advance(out);
  }
};

}  // namespace

BracketOperator::BracketOperator(const Wiring& wiring)
    : Junction(wiring),
      node_(*wiring.plan.As<BracketNode>()),
      times_(node_.bracket),
      base_(context_.State().Create<Cell>(0).value),
      left_(context_.State().Create<Cell>(0).value),
      entered_(context_.State().Create<Cell>(0).value),
      plan_(wiring.plan),
      seen_(context_.State().Create<Cell>(-1).value) {}

void BracketOperator::Advance() {
  timeline_ = &static_cast<Timeline&>(context_.ContainerOf(*plan_.Input()));
  if (seen_ < 0) seen_ = base_ = left_ = entered_ = timeline_->Entrance();
  const Extent target = Target();
  MoveTo(target, std::exchange(seen_, timeline_->Count()) < timeline_->Count());
  left_ = target.left;
  entered_ = target.entered;
  if (!Clock().ended) {
    const bool reads_again = node_.bracket.size || node_.final;
    timeline_->Hold(!context_.FreesState() ? base_ : reads_again ? left_ : entered_);
    AwaitNextChange();
  }
  Progress out = Clock();
  out.watermarks.assign(plan_.columns.size(), kDawn);
  if (!node_.pulses) out.watermarks[node_.time] = out.instant;
  next_.Advance(out);
}

BracketOperator::Extent BracketOperator::Target() const {
  const int64_t now = times_.Reach(Clock(), node_.by_instant);
  if (!node_.bracket.in_rows) {
    if (now == kDawn) return {left_, entered_};
    // Rows that were freed, or that came before its time, count as before any other.
    const auto rank_of = [&](int64_t time) { return std::max(left_, timeline_->RankOf(time)); };
    return {node_.bracket.size ? rank_of(times_.LeftBy(now)) : base_,
            std::max(entered_, rank_of(times_.EnteredBy(now)))};
  }
  const int64_t arrived = node_.by_instant ? timeline_->RankOf(now == kNever ? now : now + 1) : timeline_->Count();
  const int64_t last = std::max(arrived, entered_) - base_ - 1;
  return {base_ + std::max<int64_t>(times_.LeftBy(last), 0), base_ + times_.EnteredBy(last)};
}

void BracketOperator::AwaitNextChange() {
  const bool wall_clock = plan_.Input()->columns[node_.time].time.wall_clock;
  if (node_.final || (!node_.by_instant && (!wall_clock || node_.bracket.in_rows))) return;
  int64_t next = kNever;
  if (node_.bracket.in_rows) {
    const int64_t rank = base_ + times_.Entry(entered_ - base_);
    if (rank < timeline_->Count()) next = timeline_->TimeAt(rank);
  } else if (entered_ < timeline_->Count()) {
    next = times_.Entry(timeline_->TimeAt(entered_));
  }
  if (!wall_clock) {
    if (next != kNever) context_.NoteWait({&plan_, kClock, next + 1});
    return;
  }
  if (!node_.bracket.in_rows && node_.bracket.size && left_ < entered_) {
    next = std::min(next, times_.Exit(timeline_->TimeAt(left_)));
  }
  if (next != kNever) context_.WakeAt(next + 1);
}

void BracketOperator::EmitRanks(int64_t from, int64_t to, int64_t weight) {
  for (constexpr auto kPortion = static_cast<int64_t>(kWaveRows); from < to; from += kPortion) {
    Batch rows = timeline_->Read(from, std::min(to, from + kPortion));
    if (weight != 1) rows.weights = IntegerColumn(weight, rows.rows);
    Emit(rows);
  }
}

std::unique_ptr<Junction> MakeBracket(const Wiring& wiring) {
  const BracketNode& node = *wiring.plan.As<BracketNode>();
  if (node.by_instant) return MakeInstantBracket(wiring);
  if (node.PassesRowsAtOnce()) return std::make_unique<OpenBracket>(wiring);
  return std::make_unique<PresentBracket>(wiring);
}

}  // namespace tailrace
