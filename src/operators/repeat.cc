#include "operators/instants/by_instant.h"
#include "operators/operator.h"
#include "state/row_set.h"

namespace tailrace {
namespace {

// Turns a column into weights, for INTERSECT ALL and EXCEPT ALL. The output is netted, so that a count that goes from a
// million to one more is one change.
// State: none.
//   in:   (a, 2):+1   (a, 2):-1, (a, 3):+1
//   out:  a:+2        a:+1
class Repeat final : public Operator {
 public:
  explicit Repeat(const Wiring& wiring) : Operator(wiring), plan_(wiring.plan) {}

  void Consume(Wave wave) override {
    for (Batch& batch : wave) {
      Column weights(TypeId::kBigInt, batch.rows);
      for (size_t row = 0; row < batch.rows; ++row)
        weights.Set(row, batch.Weight(row) * batch.columns.back().Get<int64_t>(row));
      batch.weights = std::move(weights);
      batch.columns.pop_back();
    }
    if (plan_.append_only) return Emit(std::move(wave));
    Emit(plan_.by_instant ? NetByInstant(std::move(wave)) : Consolidate(wave, TypesOf(plan_.columns)));
  }

  void Advance(const Progress& progress) override {
    Progress out = progress;
    out.watermarks.resize(plan_.columns.size());
    next_.Advance(out);
  }

 private:
  Batch NetByInstant(Wave wave) const {
    for (Batch& batch : wave) batch.columns.push_back(batch.instants);
    std::vector<Type> types = TypesOf(plan_.columns);
    types.emplace_back(TypeId::kBigInt);
    Batch net = Consolidate(wave, std::move(types));
    if (net.rows == 0) return net;
    net.instants = std::move(net.columns.back());
    net.columns.pop_back();
    return SortedByInstant(net);
  }

  const Plan& plan_;
};

}  // namespace

std::unique_ptr<Consumer> MakeRepeat(const Wiring& wiring) { return std::make_unique<Repeat>(wiring); }

}  // namespace tailrace
