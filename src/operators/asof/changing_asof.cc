#include <algorithm>
#include <utility>

#include "operators/asof/asof.h"

namespace tailrace {
namespace {

// ASOF under change. A right row holds from its time up to the next one's, so a change to it revises only the left rows
// in that span. To find the next row in place of the previous one, both sides are stored with their times descending.
// State: the rows of both sides, but no left ones once the right input has ended.
//   right:  a@1               b@3:+1                   a@1:-1
//   left:         x@2, y@4
//   out:          (x, a)      (y, a):-1, (y, b):+1     (x, a):-1
//                 (y, a)
class ChangingAsOf final : public AsOfJunction {
 public:
  explicit ChangingAsOf(const Wiring& wiring)
      : AsOfJunction(wiring),
        left_(context_.State().Create<RowIndex>(FormatOf(kLeftSide, node_.forward), RowIndex::Options())),
        right_(context_.State().Create<RowIndex>(FormatOf(kRightSide, node_.forward), RowIndex::Options())) {}

 private:
  struct Incoming {
    const KeyedRow* row;
    int64_t weight;
  };
  // The left rows from `begin` to `end` have another match now. Either may be null.
  struct Revision {
    RecordList::Iterator begin;
    RecordList::Iterator end;
    const Record* before;
    const Record* after;
  };

  void Consume(size_t input, Wave wave) override {
    Wave matchable;
    for (const Batch& batch : wave) matchable.push_back(batch.Without(Unmatchable(input, batch)));
    if (input == kRightSide) return ConsumeRight(matchable);
    if (!ProgressOf(kRightSide).ended) Store(left_, matchable);
    context_.Workers().For(wave.size(), CountRows(wave), [&](size_t i) { wave[i] = Match(std::move(wave[i])); });
    Emit(std::move(wave));
  }

  void Advance() override {
    Progress out = ProgressOf(kLeftSide);
    if (!ProgressOf(kRightSide).ended) {
      out = {std::vector(out.watermarks.size(), kDawn)};
    } else if (context_.FreesState()) {
      left_.Clear();
      if (out.ended) right_.Clear();
    }
    PassOn(std::move(out));
  }

  Batch Match(Batch left) const {
    const PackedRows probes = left_.Format().PackPrefixes(left, 1);
    std::vector<const Record*> matches;
    for (const KeyedRow& probe : probes.rows) {
      matches.push_back(Live(LastUpTo(right_.Find(probe), probe.record->Bytes(), node_.strict), right_.Format()));
    }
    for (const uint32_t row : Unmatchable(kLeftSide, left)) matches[row] = nullptr;
    return Joined(std::move(left), matches, right_.Format());
  }

  void ConsumeRight(const Wave& wave) {
    Parallel& workers = context_.Workers();
    const size_t rows = CountRows(wave);
    std::vector<PackedRows> packed(wave.size());
    workers.For(wave.size(), rows, [&](size_t i) { packed[i] = right_.Format().Pack(wave[i]); });
    std::vector<std::vector<Revision>> shares(workers.Threads());
    ForEachKeyRange(workers, rows, [&](const KeyRange& range) {
      std::vector<Incoming> changes;
      for (size_t i = 0; i < wave.size(); ++i) {
        for (size_t row = 0; row < wave[i].rows; ++row) {
          if (range.Holds(packed[i].rows[row])) changes.push_back({&packed[i].rows[row], wave[i].Weight(row)});
        }
      }
      // Insertions go first, so that a row that is deleted and inserted again keeps its record.
      std::ranges::sort(changes, {},
                        [](const Incoming& change) { return std::pair(change.row->record->Bytes(), -change.weight); });
      for (auto begin = changes.begin(), end = begin; begin != changes.end(); begin = end) {
        while (end != changes.end() && end->row->Key() == begin->row->Key()) ++end;
        Revise({begin, end}, shares[range.task]);
      }
    });
    EmitRevisions(shares, &Revision::before, -1);
    EmitRevisions(shares, &Revision::after, 1);
    right_.Reclaim();
  }

  // The changes are those of one key, in order.
  void Revise(std::span<const Incoming> changes, std::vector<Revision>& revisions) {
    const RecordList left = left_.Find(*changes.front().row);
    RowIndex::Edit edit(right_, *changes.front().row);
    const RecordList& right = edit.Rows();
    std::vector<std::pair<std::string_view, const Record*>> times;  // Each with the row that held then.
    for (size_t i = 0; i < changes.size() && !left.Empty(); ++i) {
      const std::string_view time = right_.Format().Prefix(*changes[i].row->record, 1);
      if (times.empty() || times.back().first != time) times.emplace_back(time, LastUpTo(right, time, false));
    }
    for (const Incoming& change : changes) edit.Add(*change.row->record, change.weight);

    const auto first_from = [&](std::string_view time) {
      return node_.strict ? left.UpperBound(time) : left.LowerBound(time);
    };
    for (size_t i = 0; i < times.size(); ++i) {
      const auto& [time, before] = times[i];
      const Record* after = LastUpTo(right, time, false);
      if (after == before) continue;
      const RecordList::Iterator next = right.UpperBound(time);
      RecordList::Iterator end = next == right.end() ? left.end() : first_from(right_.Format().Prefix(**next, 1));
      if (i + 1 < times.size()) end = std::min(end, first_from(times[i + 1].first));
      revisions.push_back({first_from(time), end, Live(before, right_.Format()), Live(after, right_.Format())});
    }
  }

  void EmitRevisions(std::span<const std::vector<Revision>> shares, const Record* Revision::*match, int64_t sign) {
    std::vector<const Record*> rows;
    std::vector<const Record*> matches;
    for (const std::vector<Revision>& share : shares) {
      for (const Revision& revision : share) {
        if (revision.*match == nullptr && !node_.outer) continue;
        for (RecordList::Iterator at = revision.begin; at != revision.end; ++at) {
          rows.push_back(*at);
          matches.push_back(revision.*match);
          if (rows.size() == kWaveRows) EmitPairs(std::exchange(rows, {}), std::exchange(matches, {}), sign);
        }
      }
    }
    EmitPairs(rows, matches, sign);
  }

  void EmitPairs(std::span<const Record* const> rows, std::span<const Record* const> matches, int64_t sign) {
    Wave wave((rows.size() + kBatchRows - 1) / kBatchRows);
    context_.Workers().For(wave.size(), rows.size(), [&](size_t i) {
      const size_t begin = i * kBatchRows;
      const size_t count = std::min(kBatchRows, rows.size() - begin);
      wave[i] = Joined(UnpackBatch(left_.Format(), rows.subspan(begin, count), sign), matches.subspan(begin, count),
                       right_.Format());
    });
    Emit(std::move(wave));
  }

  RowIndex& left_;
  RowIndex& right_;
};

}  // namespace

std::unique_ptr<Junction> MakeChangingAsOf(const Wiring& wiring) { return std::make_unique<ChangingAsOf>(wiring); }

}  // namespace tailrace
