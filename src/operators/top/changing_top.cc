#include <utility>

#include "operators/top/top.h"
#include "operators/top/top_rows.h"

namespace tailrace {
namespace {

// The wanted rows of each partition as they change: a net change per wave or instant, deletions first.
// State: all rows, or of an append-only input those up to the last wanted rank, until the partition's window closes.
//   LIMIT 1   in:  b:+1   a:+1         b:-1   c:+1, a:-1
//             out: b:+1   b:-1, a:+1   none   a:-1, c:+1
class ChangingTop final : public TopOperator {
 public:
  ChangingTop(const Wiring& wiring, std::optional<size_t> closing)
      : TopOperator(wiring), closing_(closing), top_(wiring, closing) {}

  void Consume(Wave wave) override {
    if (!wave.front().instants.Exists()) return EmitInWaves(top_.Apply(std::move(wave)));
    top_.ApplyByInstant(wave, [this](const Batch& changes) { Emit(changes); });
  }

  void Advance(const Progress& progress) override {
    RowIndex& rows = top_.Rows();
    const int64_t limit = progress.Of(closing_);
    if (context_.FreesState() && (progress.ended || (closing_ && rows.FirstTimer() < limit))) {
      top_.ForgetRanks(limit);
      ForEachKeyRange(context_.Workers(), rows.Size(), [&](const KeyRange& range) { rows.Drop(range, limit); });
    }
    PassOn(progress);
  }

 private:
  std::optional<size_t> closing_;
  TopRows top_;
};

}  // namespace

std::unique_ptr<Consumer> MakeChangingTop(const Wiring& wiring, std::optional<size_t> closing) {
  return std::make_unique<ChangingTop>(wiring, closing);
}

}  // namespace tailrace
