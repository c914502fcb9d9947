#include <utility>

#include "operators/top/top.h"
#include "operators/top/top_rows.h"
#include "state/row_drain.h"

namespace tailrace {
namespace {

constexpr size_t kLookAhead = 8;

using Closed = RowDrain::Key;

// The wanted rows of each partition, once its window has closed or the input has ended: by window, key and rank.
// State: the rows up to the last wanted rank, until then.
//   LIMIT 1   in:  (w1, b)   (w1, a), (w2, c)   watermark passes w1
//             out: none      none               (w1, a)
class ClosingTop final : public TopOperator {
 public:
  ClosingTop(const Wiring& wiring, std::optional<size_t> closing)
      : TopOperator(wiring), closing_(closing), top_(wiring, closing), rows_(top_.Rows()) {}

  void Consume(Wave wave) override { top_.Apply(std::move(wave)); }

  void Advance(const Progress& progress) override {
    const int64_t limit = progress.Of(closing_);
    if (progress.ended || (closing_ && rows_.FirstTimer() < limit)) {
      top_.ForgetRanks(limit);
      RowDrain drain(rows_, limit, /*by_time=*/closing_.has_value(), context_.Workers());
      for (std::span<Closed> left; !context_.Finished() && !(left = left.empty() ? drain.Next() : left).empty();)
        left = left.subspan(EmitSome(left, drain));
      drain.Finish();
    }
    if (closing_) NoteWait(rows_.FirstTimer());
    if (closing_) WakeForTimers(context_, rows_, input_[*closing_]);
    PassOn(progress);
  }

 private:
  // About a wave's worth of the first partitions. Gives their number.
  size_t EmitSome(std::span<Closed> closed, const RowDrain& drain) {
    std::vector<std::span<Closed>> pieces;
    size_t end = 0;
    size_t rows = 0;
    while (end < closed.size() && rows < kWaveRows) {
      const size_t begin = end;
      size_t size = 0;
      while (end < closed.size() && (size == 0 || size + closed[end].size <= kBatchRows)) size += closed[end++].size;
      pieces.push_back(closed.subspan(begin, end - begin));
      rows += size;
    }
    std::vector<Wave> outputs(pieces.size());
    context_.Workers().For(pieces.size(), rows, [&](size_t i) {
      outputs[i] = Unpack(pieces[i]);
      drain.Free(pieces[i]);  // Now, while they are in the cache.
    });
    EmitInWaves(std::move(outputs));
    return end;
  }

  Wave Unpack(std::span<const Closed> closed) const {
    RankedRows out(rows_.Format(), node_.gives_rank);
    for (size_t i = 0; i < closed.size(); ++i) {
      if (i + 2 * kLookAhead < closed.size()) closed[i + 2 * kLookAhead].rows.Prefetch();
      if (i + kLookAhead < closed.size() && closed[i + kLookAhead].size < kBatchRows / 16) {
        for (const Record* row : closed[i + kLookAhead].rows) __builtin_prefetch(row);
      }
      RankInOrder(top_.Bounds(), rows_.Format(), closed[i].rows.begin(), closed[i].rows.end(), 0, out);
    }
    return out.Finish();
  }

  std::optional<size_t> closing_;
  TopRows top_;
  RowIndex& rows_;
};

}  // namespace

std::unique_ptr<Consumer> MakeClosingTop(const Wiring& wiring, std::optional<size_t> closing) {
  return std::make_unique<ClosingTop>(wiring, closing);
}

}  // namespace tailrace
