#include <algorithm>
#include <array>
#include <cstring>
#include <iterator>
#include <utility>

#include "operators/top/top.h"
#include "operators/top/top_rows.h"

namespace tailrace {
namespace {

constexpr size_t kLookAhead = 8;

// A partition that has been taken out of the state, with enough of its key that sorting seldom follows a pointer.
struct Closed {
  Closed(RecordList list, int64_t closing_time) : time(closing_time), size(list.Size()), rows(list) {
    const Record& first = *rows.Front();
    std::memcpy(head.data(), first.Data(), std::min<size_t>(first.size, sizeof head));
    for (uint64_t& word : head) word = __builtin_bswap64(word);
  }

  bool operator<(const Closed& other) const {
    if (time != other.time) return time < other.time;
    if (head[0] != other.head[0]) return head[0] < other.head[0];
    return head[1] != other.head[1] ? head[1] < other.head[1] : rows.Front()->Bytes() < other.rows.Front()->Bytes();
  }

  int64_t time;
  std::array<uint64_t, 2> head{};
  size_t size;
  RecordList rows;
};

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
      std::vector<Closed> closed = Close(limit);
      std::span<Closed> left = closed;
      try {
        while (!left.empty() && !context_.Finished()) left = left.subspan(EmitSome(left));
      } catch (...) {
        Free(left);
        throw;
      }
      Free(left);
    }
    if (closing_) NoteWait(rows_.FirstTimer());
    if (closing_) WakeForTimers(context_, rows_, input_[*closing_]);
    PassOn(progress);
  }

 private:
  std::vector<Closed> Close(int64_t limit) {
    std::vector<std::vector<Closed>> shares(context_.Workers().Threads());
    ForEachKeyRange(context_.Workers(), rows_.Size(), [&](const KeyRange& range) {
      const std::vector<RecordList> lists = top_.Close(range, limit);
      std::vector<Closed>& share = shares[range.task];
      share.reserve(lists.size());
      for (size_t i = 0; i < lists.size(); ++i) {
        if (i + 2 * kLookAhead < lists.size()) lists[i + 2 * kLookAhead].Prefetch();
        if (i + kLookAhead < lists.size()) __builtin_prefetch(lists[i + kLookAhead].Front());
        share.emplace_back(lists[i], closing_ ? rows_.Format().Integer(*lists[i].Front(), *closing_) : 0);
      }
      std::sort(share.begin(), share.end());
    });
    for (size_t gap = 1; gap < shares.size(); gap *= 2) {
      for (size_t i = 0; i + gap < shares.size(); i += 2 * gap) {
        std::vector<Closed> merged;
        merged.reserve(shares[i].size() + shares[i + gap].size());
        std::merge(shares[i].begin(), shares[i].end(), shares[i + gap].begin(), shares[i + gap].end(),
                   std::back_inserter(merged));
        shares[i] = std::move(merged);
        shares[i + gap] = {};
      }
    }
    return std::move(shares.front());
  }

  // About a wave's worth of the first partitions. Gives their number.
  size_t EmitSome(std::span<Closed> closed) {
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
      Free(pieces[i]);  // Now, while they are in the cache.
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

  void Free(std::span<Closed> closed) const {
    for (Closed& partition : closed) rows_.Free(std::exchange(partition.rows, {}));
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
