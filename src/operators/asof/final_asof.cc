#include <algorithm>
#include <utility>

#include "operators/asof/asof.h"
#include "plan/asof.h"
#include "state/due_time.h"
#include "state/key_runs.h"
#include "state/row_buffer.h"
#include "state/row_set.h"
#include "state/sequencer.h"

namespace tailrace {
namespace {

// ASOF between append-only inputs: each left row comes out once, when no better match can come. That is when the right
// watermark has passed the row, or its match if that is to be the next row. Without one, it is when that input ends.
// State: the left rows until then, and the right rows that the left watermark has not passed. Of the older ones each
// key's newest stays, since a left row may still need it however old it is.
//   right:  a@1, b@3, watermark 4                c@5, watermark 7
//   left:                          x@2, y@5
//   out:                           (x, a)        (y, c)
class FinalAsOf final : public AsOfJunction {
 public:
  explicit FinalAsOf(const Wiring& wiring)
      : AsOfJunction(wiring),
        release_(AsOfWatermark(plan_, kRightSide)),
        expiry_(AsOfWatermark(plan_, kLeftSide)),
        queued_(context_.State().Create<RowBuffer>()),
        held_(context_.State().Create<Sequencer>(std::vector<SortKey>{{node_.times[kLeftSide]}})),
        unmatched_(CreateIndex(kLeftSide, release_.has_value())),
        early_(context_.State().Create<Sequencer>(std::vector<SortKey>{{node_.times[kRightSide]}})),
        recent_(CreateIndex(kRightSide, expiry_.has_value())),
        newest_(CreateIndex(kRightSide, false)),
        ended_(context_.State().Create<Cell>(0)) {}

 private:
  RowIndex& CreateIndex(size_t side, bool timed) {
    const RowIndex::Options options{.timer = timed ? std::optional(node_.times[side]) : std::nullopt};
    return context_.State().Create<RowIndex>(FormatOf(side), options);
  }

  void Consume(size_t input, Wave wave) override {
    if (ended_.value == 0) input == kLeftSide ? ConsumeLeft(std::move(wave)) : ConsumeRight(std::move(wave));
  }

  void ConsumeLeft(Wave wave) {
    if (!release_ && ProgressOf(kRightSide).ended) return Match(std::move(wave));
    for (Batch& batch : wave) {
      const RowList hopeless = release_ ? Unmatchable(kLeftSide, batch) : RowList();
      release_ ? held_.Add(batch.Without(hopeless)) : queued_.Append(batch);
      batch = batch.Take(hopeless);
    }
    Match(std::move(wave));
  }

  void ConsumeRight(Wave wave) {
    for (Batch& batch : wave) batch = batch.Without(Unmatchable(kRightSide, batch));
    if (!node_.forward || !release_) return Store(recent_, wave);
    for (const Batch& batch : wave) early_.Add(batch);
  }

  void Arrive(size_t /*input*/) override {
    if (ProgressOf(kRightSide).ended && queued_.Rows() > 0) MatchAll(queued_.TakeAll());
  }

  void Advance() override {
    if (ended_.value != 0) return;
    Progress out = ProgressOf(kLeftSide);
    const int64_t settled = ProgressOf(kRightSide).Of(release_);
    if (node_.forward && release_) MatchUnmatched(early_.TakeBefore(settled));
    const bool takes_equal = node_.strict && !node_.forward;
    MatchAll(held_.TakeBefore(takes_equal ? ShiftWatermark(settled, 1) : settled));

    const int64_t first_held = queued_.Rows() > 0 ? kDawn : held_.FirstTime();
    if (expiry_ && context_.FreesState()) Expire(std::min({out.Of(expiry_), first_held, settled}));
    const int64_t first_due = std::min(first_held, unmatched_.FirstTime());
    if (first_due != kNever || (!release_ && !ProgressOf(kRightSide).ended && !out.ended)) {
      const int64_t watermark = release_ ? std::min(out.Of(expiry_), first_due) : kDawn;
      out = {std::vector(out.watermarks.size(), kDawn)};
      out.watermarks[node_.times[kLeftSide]] = watermark;
    }
    const int64_t next = std::min(held_.FirstTime(), early_.FirstTime());
    if (release_) NoteWait(next, kRightSide);
    if (release_ && next != kNever && plan_.inputs[kRightSide]->columns[*release_].time.wall_clock)
      context_.WakeAt(next + 1);
    if (out.ended) End();
    PassOn(std::move(out));
  }

  void End() {
    ended_.value = 1;
    if (!context_.FreesState()) return;
    recent_.Clear();
    newest_.Clear();
    early_.TakeBefore(kNever);
  }

  void MatchAll(const Batch& left) {
    for (size_t begin = 0; begin < left.rows;) {
      Wave wave;
      for (const size_t end = std::min(left.rows, begin + kWaveRows); begin < end; begin += wave.back().rows) {
        wave.push_back(left.Slice(begin, std::min(kBatchRows, end - begin)));
      }
      Match(std::move(wave));
    }
  }

  // No right row will come that is better for one of these than a stored one.
  void Match(Wave wave) {
    std::erase_if(wave, [](const Batch& batch) { return batch.rows == 0; });
    const bool waits = node_.forward && !ProgressOf(kRightSide).ended;
    Wave waiting(waits ? wave.size() : 0);
    context_.Workers().For(wave.size(), CountRows(wave), [&](size_t i) {
      const RowList hopeless = Unmatchable(kLeftSide, wave[i]);
      std::vector<const Record*> matches = Probe(wave[i]);
      for (const uint32_t row : hopeless) matches[row] = nullptr;
      if (waits && hopeless.empty()) {
        RowList later;
        for (uint32_t row = 0; row < matches.size(); ++row) {
          if (matches[row] == nullptr) later.push_back(row);
        }
        waiting[i] = wave[i].Take(later);
        wave[i] = wave[i].Without(later);
        std::erase(matches, nullptr);
      }
      wave[i] = Joined(std::move(wave[i]), matches, recent_.Format());
    });
    std::erase_if(waiting, [](const Batch& batch) { return batch.rows == 0; });
    if (!waiting.empty()) Store(unmatched_, waiting);
    Emit(std::move(wave));
  }

  std::vector<const Record*> Probe(const Batch& left) const {
    std::vector<const Record*> matches(left.rows);
    if (recent_.Size() + newest_.Size() == 0) return matches;
    const PackedRows probes = unmatched_.Format().PackPrefixes(left, 1);
    const DistinctKeys keys(probes.rows);
    std::vector<KeyedRow> firsts(keys.firsts.size());
    std::ranges::transform(keys.firsts, firsts.begin(), [&](uint32_t row) { return probes.rows[row]; });
    const std::vector<RecordList> recent = recent_.FindAll(firsts);
    const std::vector<RecordList> older = newest_.FindAll(firsts);
    for (size_t row = 0; row < left.rows; ++row) {
      const std::string_view probe = probes.rows[row].record->Bytes();
      const uint32_t key = keys.key_of[row];
      matches[row] =
          node_.forward ? Next(recent[key], probe) : Live(Previous(recent[key], older[key], probe), recent_.Format());
    }
    return matches;
  }

  const Record* Previous(const RecordList& recent, const RecordList& older, std::string_view probe) const {
    const Record* match = recent.Empty() ? nullptr : LastUpTo(recent, probe, node_.strict);
    return match != nullptr || older.Empty() ? match : older.Front();
  }

  const Record* Next(const RecordList& rows, std::string_view probe) const {
    const auto at = node_.strict ? rows.UpperBound(probe) : rows.LowerBound(probe);
    return at == rows.end() ? nullptr : LastUpTo(rows, recent_.Format().Prefix(**at, 1), /*strict=*/false);
  }

  // Stores the right rows that the watermark has just passed. They are later than every left row that waits for a next
  // row, so all those of their keys now have one.
  void MatchUnmatched(const Batch& passed) {
    std::vector<Record*> rows;
    if (passed.rows > 0) {
      const PackedRows packed = recent_.Format().Pack(passed);
      ForEachKeyRange(context_.Workers(), passed.rows,
                      [&](const KeyRange& range) { recent_.Add(packed, passed, range); });
      for (const KeyedRow& key : packed.rows) {
        if (ProgressOf(kRightSide).ended || unmatched_.Find(key).Empty()) continue;
        RowIndex::Edit edit(unmatched_, key);
        for (Record* row : edit.Rows()) rows.push_back(row);
        edit.Erase(edit.Rows().begin(), edit.Rows().end());
      }
    }
    if (ProgressOf(kRightSide).ended) rows = unmatched_.SortedRecords();
    for (size_t begin = 0; begin < rows.size(); begin += kWaveRows) {
      const std::span some = std::span(rows).subspan(begin, std::min(kWaveRows, rows.size() - begin));
      MatchAll(ExpandWeights(UnpackBatch(unmatched_.Format(), {some.data(), some.size()})));
    }
    if (!rows.empty()) ProgressOf(kRightSide).ended ? unmatched_.Clear() : unmatched_.Reclaim();
  }

  // No row that is still to be matched, and no right row that is still to come, has a time before `horizon`.
  void Expire(int64_t horizon) {
    if (recent_.FirstTimer() >= horizon) return;
    const auto is_old = [&](const Record& row) {
      return BeforeTheEnd(recent_.Format().Integer(row, node_.times[kRightSide])) < horizon;
    };
    ForEachKeyRange(context_.Workers(), recent_.Size(), [&](const KeyRange& range) {
      std::vector<KeyedRow> last_rows;
      recent_.ForEachDue(range, horizon, [&](RowIndex::Edit& edit) {
        const RecordList::Iterator end = edit.Rows().PartitionPoint(is_old);
        if (!node_.forward) last_rows.push_back(newest_.Format().Keyed(**--RecordList::Iterator(end)));
        edit.Erase(edit.Rows().begin(), end);
      });
      KeepAsNewest(last_rows, range);
      recent_.Reclaim(range);
      newest_.Reclaim(range);
    });
  }

  void KeepAsNewest(std::span<const KeyedRow> rows, const KeyRange& range) {
    constexpr size_t kAhead = 8;
    newest_.Fetch(rows, range);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (i + 2 * kAhead < rows.size()) {
        newest_.Prefetch(rows[i + 2 * kAhead]);
        newest_.PrefetchRows(rows[i + kAhead]);
      }
      RowIndex::Edit edit(newest_, rows[i]);
      edit.Erase(edit.Rows().begin(), edit.Rows().end());
      if (Live(rows[i].record, newest_.Format()) != nullptr) edit.Add(*rows[i].record, 1);
    }
  }

  std::optional<size_t> release_;  // The right time, if it has a watermark.
  std::optional<size_t> expiry_;   // Likewise the left one.

  RowBuffer& queued_;    // Left rows that wait for the end of the right input,
  Sequencer& held_;      // for its watermark,
  RowIndex& unmatched_;  // or for a next row.
  Sequencer& early_;     // Right rows that a nearer next row may still precede.
  RowIndex& recent_;
  RowIndex& newest_;  // For each key, the last right row that has expired.
  Cell& ended_;
};

}  // namespace

std::unique_ptr<Junction> MakeFinalAsOf(const Wiring& wiring) { return std::make_unique<FinalAsOf>(wiring); }

}  // namespace tailrace
