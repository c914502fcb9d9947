#include <algorithm>
#include <utility>

#include "operators/top/top.h"
#include "operators/top/top_rows.h"
#include "state/due_time.h"

namespace tailrace {
namespace {

// The rows that one advance of the watermark releases.
struct Released {
  struct Row {
    // By the order, which starts with the time, and then by key.
    bool operator<(const Row& other) const {
      if (time != other.time) return time < other.time;
      return std::pair(record->Bytes().substr(key_size), record->Bytes()) <
             std::pair(other.record->Bytes().substr(other.key_size), other.record->Bytes());
    }

    int64_t time;
    const Record* record;
    size_t key_size;
    RankRange ranks;
    int64_t weight;  // At each of them.
  };

  void Add(const Record& row, int64_t rank, int64_t weight) { AddNumbered(row, {rank, rank + 1}, weight); }
  void AddNumbered(const Record& row, RankRange ranks, int64_t weight) {
    if (ranks.Size() > 0) rows.push_back({format->Integer(row, time_column), &row, key_size, ranks, weight});
  }

  const RowFormat* format;
  size_t time_column;
  size_t key_size = 0;  // Of the rows that are being added.
  std::vector<Row> rows;
};

// The first rows of each partition by an event time. No row can get ahead of one that the watermark has passed, so
// that one comes out then, in order of time.
// State: the rows that the watermark has not passed, and for ever the number of ranks that each key has used up.
//   LIMIT 1   in:  (k, 5), (k, 3)   watermark 4   (k, 4)
//             out: none             (k, 3)        none
class ReleasingTop final : public TopOperator {
 public:
  ReleasingTop(const Wiring& wiring, size_t release)
      : TopOperator(wiring),
        release_(release),
        taken_(context_.State().Create<RowIndex>(TopFormat(node_, input_), RowIndex::Options{.notes = true})),
        top_(wiring, std::nullopt, release, &taken_),
        rows_(top_.Rows()) {}

  void Consume(Wave wave) override { top_.Apply(std::move(wave)); }

  void Advance(const Progress& progress) override {
    if (const int64_t limit = progress.Of(release_); rows_.FirstTimer() < limit) Release(limit);
    if (progress.ended && context_.FreesState()) taken_.Clear();
    NoteWait(rows_.FirstTimer());
    WakeForTimers(context_, rows_, input_[release_]);
    PassOn(progress);
  }

 private:
  void Release(int64_t limit) {
    Parallel& workers = context_.Workers();
    const size_t stored = rows_.Size();
    std::vector<Released> shares(workers.Threads(), {&rows_.Format(), release_});
    ForEachKeyRange(workers, stored, [&](const KeyRange& range) {
      Released& share = shares[range.task];
      rows_.ForEachDue(range, limit, [&](RowIndex::Edit& partition) { Release(partition, limit, share); });
      std::sort(share.rows.begin(), share.rows.end());
    });
    std::vector<Released::Row> all;
    for (const Released& share : shares) {
      const auto middle = all.insert(all.end(), share.rows.begin(), share.rows.end());
      std::inplace_merge(all.begin(), middle, all.end());
    }
    for (size_t begin = 0; begin < all.size(); begin += kWaveRows) {
      EmitWave(std::span(all).subspan(begin, std::min(kWaveRows, all.size() - begin)));
    }
    ForEachKeyRange(workers, stored, [&](const KeyRange& range) { rows_.Reclaim(range); });
  }

  void Release(RowIndex::Edit& partition, int64_t limit, Released& out) {
    const RowFormat& format = rows_.Format();
    const RecordList& rows = partition.Rows();
    const KeyedRow key = format.Keyed(*rows.Front());
    const auto end =
        rows.PartitionPoint([&](const Record& row) { return BeforeTheEnd(format.Integer(row, release_)) < limit; });
    RowIndex::Edit counts(taken_, key);
    int64_t& taken = (counts.Rows().Empty() ? counts.Add(key.Key(), 1) : counts.Rows().Front())->Note();
    counts.Touch(counts.Rows().Front());
    out.key_size = key.key_size;
    taken = RankInOrder(top_.Bounds(), format, rows.begin(), end, taken, out);
    partition.Erase(rows.begin(), taken >= top_.Bounds().last && context_.FreesState() ? rows.end() : end);
  }

  void EmitWave(std::span<const Released::Row> rows) {
    std::vector<Wave> outputs((rows.size() + kBatchRows - 1) / kBatchRows);
    context_.Workers().For(outputs.size(), rows.size(), [&](size_t i) {
      RankedRows out(rows_.Format(), node_.gives_rank);
      for (const Released::Row& row :
           rows.subspan(i * kBatchRows, std::min(kBatchRows, rows.size() - i * kBatchRows))) {
        out.AddNumbered(*row.record, row.ranks, row.weight);
      }
      outputs[i] = out.Finish();
    });
    EmitInWaves(std::move(outputs));
  }

  size_t release_;
  RowIndex& taken_;
  TopRows top_;
  RowIndex& rows_;
};

}  // namespace

std::unique_ptr<Consumer> MakeReleasingTop(const Wiring& wiring, size_t release) {
  return std::make_unique<ReleasingTop>(wiring, release);
}

}  // namespace tailrace
