#include <algorithm>

#include "operators/operator.h"

namespace tailrace {
namespace {

// OFFSET and LIMIT on final rows. Its output ends with the last row it wants, however long the input goes on.
// State: the number of rows seen.
class Limit final : public Operator {
 public:
  explicit Limit(const Wiring& wiring)
      : Operator(wiring),
        begin_(wiring.plan.As<LimitNode>()->skip),
        end_(begin_ + std::min(wiring.plan.As<LimitNode>()->count.value_or(INT64_MAX), INT64_MAX - begin_)),
        columns_(wiring.plan.columns.size()),
        seen_(context_.State().Create<Cell>(0)),
        ended_(context_.State().Create<Cell>(0)) {}

  void Consume(Wave wave) override {
    for (Batch& batch : wave) {
      const auto rows = static_cast<int64_t>(batch.rows);
      const int64_t from = std::clamp<int64_t>(begin_ - seen_.value, 0, rows);
      batch = batch.Slice(from, std::clamp<int64_t>(end_ - seen_.value, 0, rows) - from);
      seen_.value += rows;
    }
    Emit(std::move(wave));
    // At once, so that a bad row further on in this step is of no concern to the query.
    if (seen_.value >= end_) End();
  }

  void Advance(const Progress& progress) override {
    if (progress.ended || seen_.value >= end_) return End();
    next_.Advance(progress);
  }

  bool Satisfied() const override { return seen_.value >= end_ || next_.Satisfied(); }

 private:
  void End() {
    if (std::exchange(ended_.value, 1) == 0) next_.Advance({std::vector<int64_t>(columns_, kNever), true});
  }

  int64_t begin_;
  int64_t end_;
  size_t columns_;
  Cell& seen_;
  Cell& ended_;
};

}  // namespace

std::unique_ptr<Consumer> MakeLimit(const Wiring& wiring) { return std::make_unique<Limit>(wiring); }

}  // namespace tailrace
