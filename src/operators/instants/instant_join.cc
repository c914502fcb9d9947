#include <algorithm>
#include <array>

#include "operators/instants/aligner.h"
#include "operators/instants/instants.h"
#include "operators/instants/join_log.h"

namespace tailrace {
namespace {

// Every join but ASOF, by instant. Each change in turn meets the stored rows of the other side and is then stored, so
// the cost is that of the changes and of their pairs, however many instants a batch has. See JoinLog for the output.
//
// Within an instant the right side goes first, which is all that a lookup needs, or a join to fixed rows that takes no
// row back. Deletions go before that where they can, so that a row that enters does not meet one that leaves.
// State: as for Join.
//   left join   left:   1: a:+1                                          4: a:-1
//               right:                 2: a:+1                           4: a:-1
//               out:    (a, NULL):+1   (a, a):+1, (a, NULL):-1           (a, a):-1, (a, NULL):+1, (a, NULL):-1
class InstantJoin final : public Aligner {
 public:
  explicit InstantJoin(const Wiring& wiring)
      : Aligner(wiring),
        node_(*plan_.As<JoinNode>()),
        sides_{{plan_, kLeftSide, IsPreserved(node_, kLeftSide), context_},
               {plan_, kRightSide, IsPreserved(node_, kRightSide), context_}},
        log_(plan_, sides_),
        errors_(PairsOf(plan_), context_) {}

 private:
  // One side's part of a stretch.
  struct Cursor {
    int64_t Instant() const { return next < batch.rows ? batch.instants.Values<int64_t>()[next] : kNever; }

    size_t side;
    const Batch& batch;
    PackedRows packed;
    RowMarks unmatchable;
    uint32_t next = 0;
    RowList postponed;  // Of the present instant.
  };

  void Take(std::span<const Batch> stretch) override {
    std::array<Cursor, 2> cursors = {Open(kRightSide, stretch[kRightSide]), Open(kLeftSide, stretch[kLeftSide])};
    for (int64_t instant = 0; (instant = std::min(cursors[0].Instant(), cursors[1].Instant())) != kNever;) {
      for (Cursor& cursor : cursors) ApplyDeletions(cursor, instant);
      for (Cursor& cursor : cursors) ApplyPostponed(cursor, instant);
    }
    Replay();
    RowIndex& left = sides_[kLeftSide].Rows();
    for (const Record* row : log_.TakeSettled()) {
      if (row->weight != 0) RowIndex::Edit(left, left.Format().Keyed(*row)).Add(*row, -row->weight);
    }
    for (JoinSide& side : sides_) side.Rows().Reclaim();
  }

  Cursor Open(size_t side, const Batch& batch) const {
    if (batch.rows == 0) return {side, batch};
    Cursor cursor{side, batch, sides_[side].Rows().Format().Pack(batch), sides_[side].Unmatchable(batch)};
    for (const JoinSide& either : sides_) either.Rows().Fetch(cursor.packed.rows);
    return cursor;
  }

  // Goes through the changes of an instant, and postpones all but the deletions of rows that were there before it.
  void ApplyDeletions(Cursor& cursor, int64_t instant) {
    constexpr size_t kPrefetchDistance = 8;
    for (; cursor.Instant() == instant; ++cursor.next) {
      const uint32_t row = cursor.next;
      if (row + kPrefetchDistance < cursor.batch.rows) {
        for (const JoinSide& side : sides_) side.Rows().Prefetch(cursor.packed.rows[row + kPrefetchDistance]);
      }
      const int64_t weight = cursor.batch.Weight(row);
      if (weight < 0 && (cursor.postponed.empty() || StoredWeight(cursor, row) >= -weight)) {
        Apply(cursor, row, instant);
      } else {
        cursor.postponed.push_back(row);
      }
    }
  }

  void ApplyPostponed(Cursor& cursor, int64_t instant) {
    for (const uint32_t row : cursor.postponed) {
      if (cursor.batch.Weight(row) > 0) Apply(cursor, row, instant);
    }
    for (const uint32_t row : cursor.postponed) {
      if (cursor.batch.Weight(row) < 0) Apply(cursor, row, instant);
    }
    cursor.postponed.clear();
  }

  int64_t StoredWeight(const Cursor& cursor, uint32_t row) const {
    const KeyedRow& keyed = cursor.packed.rows[row];
    const RecordList stored = sides_[cursor.side].Rows().Find(keyed);
    const RecordList::Iterator at = stored.LowerBound(keyed.record->Bytes());
    return at != stored.end() && (*at)->Bytes() == keyed.record->Bytes() ? (*at)->weight : 0;
  }

  void Apply(const Cursor& cursor, uint32_t row, int64_t instant) {
    const KeyedRow& keyed = cursor.packed.rows[row];
    JoinLog::Change change{cursor.side, keyed.record, cursor.batch.Weight(row), instant};
    if (cursor.unmatchable[row] == 0) {
      const JoinSide& other = sides_[1 - cursor.side];
      JoinSide::Candidates candidates;
      other.Narrow(other.Searched().Find(keyed), cursor.batch, row, candidates);
      for (; candidates.count > 0; --candidates.count, ++candidates.first) {
        if (log_.IsFull()) {
          log_.Add(change, /*complete=*/false);
          Replay();
        }
        log_.Meet(*candidates.first);
      }
      const JoinSide& own = sides_[cursor.side];
      if (own.Keeps(own.IsPast(cursor.batch, row)))
        change.stored = RowIndex::Edit(own.Rows(), keyed).Add(*keyed.record, change.weight);
    }
    log_.Add(change, /*complete=*/true);
  }

  void Replay() { Collect(log_.Replay(context_.Now(), errors_)); }

  Progress EndStep() override {
    for (const size_t side : {kLeftSide, kRightSide}) sides_[side].Follow(ProgressOf(1 - side), nullptr);
    Progress out = JoinProgress(plan_, sides_, ProgressOf(kLeftSide), ProgressOf(kRightSide));
    errors_.Advance({.ended = out.ended, .instant = NextInstant()});
    return out;
  }

  const JoinNode& node_;
  JoinSide sides_[2];
  JoinLog log_;
  ErrorOutput errors_;
};

}  // namespace

std::unique_ptr<Junction> MakeInstantJoin(const Wiring& wiring) { return std::make_unique<InstantJoin>(wiring); }

}  // namespace tailrace
