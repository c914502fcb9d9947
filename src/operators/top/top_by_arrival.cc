#include <vector>

#include "operators/top/top.h"
#include "operators/top/top_rows.h"

namespace tailrace {
namespace {

// The first rows of each partition to arrive, at once and in the order of the input.
// State: a count for each key, until the partition's window closes.
//   LIMIT 1   in:  (k, b), (j, c), (k, a)
//             out: (k, b), (j, c)
class TopByArrival final : public TopOperator {
 public:
  TopByArrival(const Wiring& wiring, std::optional<size_t> closing)
      : TopOperator(wiring),
        bounds_(node_),
        closing_(closing),
        counts_(context_.State().Create<RowIndex>(RowFormat(TypesOf(input_), node_.ordering.partition),
                                                  RowIndex::Options{true, closing})) {}

  void Consume(Wave wave) override {
    Parallel& workers = context_.Workers();
    const size_t rows = CountRows(wave);
    std::vector<PackedRows> keys(wave.size());
    std::vector<Column> ranks(wave.size());
    workers.For(wave.size(), rows, [&](size_t i) {
      ranks[i] = IntegerColumn(1, wave[i].rows);  // Without an order, all rows are peers.
      if (bounds_.numbers) keys[i] = counts_.Format().PackKeys(wave[i]);
    });
    ForEachKeyRange(workers, rows, [&](const KeyRange& range) {
      for (size_t i = 0; i < wave.size(); ++i) Number(keys[i].rows, range, ranks[i].MutableValues<int64_t>());
    });
    workers.For(wave.size(), rows, [&](size_t i) {
      RowList dropped;
      for (uint32_t row = 0; row < wave[i].rows; ++row) {
        if (!bounds_.Holds(ranks[i].Get<int64_t>(row))) dropped.push_back(row);
      }
      if (node_.gives_rank) wave[i].columns.push_back(ranks[i]);
      wave[i] = wave[i].Without(dropped);
    });
    Emit(std::move(wave));
  }

  void Advance(const Progress& progress) override {
    const int64_t limit = progress.Of(closing_);
    if (context_.FreesState() && (progress.ended || (closing_ && counts_.FirstTimer() < limit))) {
      ForEachKeyRange(context_.Workers(), counts_.Size(), [&](const KeyRange& range) { counts_.Drop(range, limit); });
    }
    PassOn(progress);
  }

 private:
  void Number(std::span<const KeyedRow> keys, const KeyRange& range, int64_t* ranks) {
    constexpr size_t kPrefetchDistance = 12;
    counts_.Fetch(keys, range);
    for (size_t row = 0; row < keys.size(); ++row) {
      const KeyedRow& ahead = keys[std::min(row + kPrefetchDistance, keys.size() - 1)];
      if (range.Holds(ahead)) counts_.Prefetch(ahead);
      if (!range.Holds(keys[row])) continue;
      const RecordList found = counts_.Find(keys[row]);
      Record* count = found.Empty() ? RowIndex::Edit(counts_, keys[row]).Add(keys[row].Key(), 1) : found.Front();
      ranks[row] = ++count->Note();
      counts_.Touch(count);
    }
  }

  TopBounds bounds_;
  std::optional<size_t> closing_;
  RowIndex& counts_;
};

}  // namespace

std::unique_ptr<Consumer> MakeTopByArrival(const Wiring& wiring, std::optional<size_t> closing) {
  return std::make_unique<TopByArrival>(wiring, closing);
}

}  // namespace tailrace
