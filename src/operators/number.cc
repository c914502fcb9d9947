#include <numeric>

#include "operators/operator.h"

namespace tailrace {
namespace {

// Gives each row its position in the input, by which an operator above breaks ties.
// State: the number of rows seen.
class Number final : public Operator {
 public:
  explicit Number(const Wiring& wiring) : Operator(wiring), seen_(context_.State().Create<Cell>(0)) {}

  void Consume(Wave wave) override {
    for (Batch& batch : wave) {
      auto* positions = batch.columns.emplace_back(TypeId::kBigInt, batch.rows).MutableValues<int64_t>();
      std::iota(positions, positions + batch.rows, seen_.value);
      seen_.value += static_cast<int64_t>(batch.rows);
    }
    Emit(std::move(wave));
  }

  void Advance(const Progress& progress) override {
    Progress out = progress;
    out.watermarks.push_back(kDawn);
    next_.Advance(out);
  }

 private:
  Cell& seen_;
};

}  // namespace

std::unique_ptr<Consumer> MakeNumber(const Wiring& wiring) { return std::make_unique<Number>(wiring); }

}  // namespace tailrace
