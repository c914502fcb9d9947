#include <algorithm>
#include <unordered_set>

#include "operators/grouped_operator.h"
#include "state/row_set.h"

namespace tailrace {
namespace {

// The query's calls, then min(time) and max(time).
std::vector<AggregateCall> WithTimeSpan(const AggregateNode& node) {
  std::vector<AggregateCall> calls = node.calls;
  calls.push_back({AggregateKind::kMin, node.window->time});
  calls.push_back({AggregateKind::kMax, node.window->time});
  return calls;
}

// GROUP BY session window. Time is cut into slices as long as the gap. A key's rows within one slice are always in
// one session, and a session goes on only into the very next slice. So rows are aggregated by key and slice, in any
// order and with no search, and a session is a chain of such pieces.
// State: a pane per slice. When the watermark passes a piece's last row plus the gap, the piece is folded into its
// successor or, having none, is a finished session.
//   gap 10   rows: 3 8 | 17 | 29   out: [3, 27), [29, 39)
class SessionAggregate final : public GroupedOperator {
 public:
  explicit SessionAggregate(const Wiring& wiring)
      : GroupedOperator(wiring, WithTimeSpan(*wiring.plan.As<AggregateNode>()), ChangesOf(wiring),
                        KeyedState::Keeping::kInMemory),
        gap_(std::get<SessionGap>(node_.window->shape).micros),
        retracts_(!wiring.plan.Input()->append_only),
        types_(TypesOf(wiring.plan.columns)),
        earliest_start_(context_.State().Create<Cell>(kDawn)),
        watermark_slice_(context_.State().Create<Cell>(kDawn)),
        queues_(state_.Shards()) {}

  void Advance(const Progress& progress) override {
    const int64_t watermark = TimeWatermark(progress);
    const int64_t slice = watermark == kDawn || watermark == kNever ? watermark : FloorDiv(watermark, gap_);
    for (int64_t reached = kDawn; reached < watermark && state_.FirstPane() < slice;) {
      const KeyedState::Portion portion = state_.NextPortion(slice);
      reached = portion.limit == slice ? watermark : std::min(watermark, (portion.limit + 1) * gap_);
      const auto close = [&](size_t shard, Output& output) { Close(shard, reached, output); };
      OnEachShard(portion.entries, close, LeadingColumns(2 + node_.keys));
    }
    if (std::exchange(watermark_slice_.value, slice) != slice || state_.FirstPane() == kNever) {
      earliest_start_.value = EarliestStart(watermark, slice);
    }
    if (state_.FirstPane() != kNever) WakeAt(NextDue());
    PassOn(WindowProgress(progress, watermark, earliest_start_.value));
  }

 private:
  // The pieces of a slice that the watermark has passed, the last to be due first. It is derived from the state.
  struct Queue {
    int64_t slice = kDawn;
    std::vector<std::pair<int64_t, Entry>> due;
  };

  int64_t First(const int64_t* piece) const { return grouping_.Peek(node_.calls.size(), piece); }
  int64_t End(const int64_t* piece) const { return grouping_.Peek(node_.calls.size() + 1, piece) + gap_; }

  Entry Successor(size_t shard, int64_t slice, const int64_t* piece) const {
    Entry next = state_.Find(shard, slice + 1, piece);
    return next != nullptr && First(next) <= End(piece) ? next : nullptr;
  }

  void AssignPanes(const Batch& batch, int64_t* panes) const override {
    const auto* times = batch.columns[node_.window->time].Values<int64_t>();
    int64_t slice = 0;
    for (size_t row = 0, rows = batch.rows; row < rows; ++row) {
      if (times[row] < slice * gap_ || times[row] >= (slice + 1) * gap_) slice = FloorDiv(times[row], gap_);
      panes[row] = slice;
    }
  }

  void Apply(size_t shard, std::span<const Delta> deltas, Output& output) override {
    Failures before = node_.final ? Failures() : SessionsNear(shard, deltas);
    GroupedOperator::Apply(shard, deltas, output);
    for (const Delta& delta : deltas) {
      for (size_t i = 0; i < delta.groups.size() && retracts_; ++i) {
        Entry piece = state_.Find(shard, delta.pane, delta.groups[i]);
        if (piece != nullptr && grouping_.IsEmpty(piece)) state_.Table(shard, delta.pane).Erase(piece);
      }
      state_.Tidy(shard, delta.pane);
    }
    if (node_.final) return;

    Failures after = SessionsNear(shard, deltas);
    if (before.errors.empty() && after.errors.empty()) {
      before.batch.weights = IntegerColumn(-1, before.batch.rows);
      return output.Add({Consolidate(std::array{before.batch, after.batch}, types_)});
    }
    output.Add(std::move(before), -1);
    output.Add(std::move(after), 1);
  }

  // The sessions that a change to these pieces can extend, join or split.
  Failures SessionsNear(size_t shard, std::span<const Delta> deltas) const {
    KeyTable scratch(state_.Layout());
    std::vector<Entry> sessions;
    std::unordered_set<Entry> visited;
    const auto visit = [&](int64_t slice, const int64_t* key) {
      Entry piece = state_.Find(shard, slice, key);
      if (piece == nullptr || visited.contains(piece)) return;
      for (Entry earlier; (earlier = state_.Find(shard, slice - 1, key)) && First(piece) <= End(earlier); --slice) {
        piece = earlier;
      }
      sessions.push_back(scratch.Append(key));
      for (; piece != nullptr; piece = Successor(shard, slice++, piece)) {
        visited.insert(piece);
        grouping_.Merge({&sessions.back(), 1}, {&piece, 1});
      }
    };
    for (const Delta& delta : deltas) {
      for (const int64_t* key : delta.groups) {
        for (int64_t slice = delta.pane - 1; slice <= delta.pane + 1; ++slice) visit(slice, key);
      }
    }
    return Finish(sessions);
  }

  Failures Finish(Entries sessions) const {
    std::vector<int64_t> ends;
    std::vector<int64_t> starts;
    for (const int64_t* session : sessions) {
      ends.push_back(End(session));
      starts.push_back(First(session));
    }
    return grouping_.Finish(sessions, BoundColumns(ends, starts), node_.calls.size());
  }

  void Close(size_t shard, int64_t watermark, Output& output) {
    KeyedState::Panes& panes = state_.PanesOf(shard);
    Queue& queue = queues_[shard];
    std::vector<Entry> finished;
    std::vector<Entry> spent;  // Of the pane at which we stop.
    auto pane = panes.begin();
    for (; pane != panes.end() && (pane->first + 1) * gap_ <= watermark; ++pane) {
      if (queue.slice != pane->first) queue = MakeQueue(pane->first, pane->second);
      for (; !queue.due.empty() && queue.due.back().first < watermark; queue.due.pop_back()) {
        Entry piece = spent.emplace_back(queue.due.back().second);
        if (Entry next = Successor(shard, pane->first, piece)) {
          // The older piece stands for the longer stretch, so the newer one is merged into it, not the reverse.
          const size_t payload = state_.Layout().key.Words();
          std::swap_ranges(piece + payload, piece + state_.Layout().payload.End(), next + payload);
          grouping_.Merge({&next, 1}, {&piece, 1});
          state_.Table(shard, pane->first + 1).NoteReplaced(next);
        } else if (node_.final) {
          finished.push_back(piece);
        }
      }
      if (!queue.due.empty()) break;
      spent.clear();
    }
    if (!finished.empty()) output.Add(Finish(finished));
    for (Entry piece : spent) pane->second.Erase(piece);
    state_.DropBefore(shard, pane == panes.end() ? kNever : pane->first);
  }

  Queue MakeQueue(int64_t slice, PaneTable& table) const {
    std::vector<Entry> pieces;
    table.ListEntries(pieces);
    Queue queue{slice};
    for (Entry piece : pieces) queue.due.emplace_back(End(piece), piece);
    std::ranges::sort(queue.due, std::greater());
    return queue;
  }

  int64_t NextDue() const {
    int64_t due = kNever;
    for (size_t shard = 0; shard < state_.Shards(); ++shard) {
      if (state_.PanesOf(shard).empty()) continue;
      const int64_t slice = state_.PanesOf(shard).begin()->first;
      due = std::min(due, queues_[shard].slice == slice ? queues_[shard].due.back().first + 1 : (slice + 1) * gap_);
    }
    return due;
  }

  // No session that is still to change starts before this. It visits every open session, so it is done once a slice.
  int64_t EarliestStart(int64_t watermark, int64_t slice) const {
    std::vector<Entry> pieces;
    for (size_t shard = 0; shard < state_.Shards(); ++shard) {
      KeyedState::Panes& panes = state_.PanesOf(shard);
      for (auto pane = panes.begin(); pane != panes.end() && pane->first <= slice; ++pane)
        pane->second.ListEntries(pieces);
    }
    for (const int64_t* piece : pieces) watermark = std::min(watermark, First(piece));
    return watermark;
  }

  int64_t gap_;
  bool retracts_;
  std::vector<Type> types_;
  Cell& earliest_start_;
  Cell& watermark_slice_;
  std::vector<Queue> queues_;
};

}  // namespace

std::unique_ptr<Consumer> MakeSessionAggregate(const Wiring& wiring) {
  return std::make_unique<SessionAggregate>(wiring);
}

}  // namespace tailrace
