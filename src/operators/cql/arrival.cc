#include <numeric>

#include "operators/operator.h"

namespace tailrace {
namespace {

// Times the rows of a stream that has no event time. Each gets an instant of its own, so rows that come together are a
// microsecond apart.
// State: none. The dataflow keeps the next free instant, for all its streams.
class Arrival final : public Operator {
 public:
  explicit Arrival(const Wiring& wiring) : Operator(wiring) {}

  void Consume(Wave wave) override {
    for (Batch& batch : wave) {
      auto* times = batch.columns.emplace_back(TypeId::kTimestampTz, batch.rows).MutableValues<int64_t>();
      std::iota(times, times + batch.rows, context_.ClaimArrivals(batch.rows));
    }
    Emit(std::move(wave));
  }

  void Advance(const Progress& progress) override {
    Progress out = progress;
    out.watermarks.push_back(context_.ClaimArrivals(0));
    next_.Advance(out);
  }
};

}  // namespace

std::unique_ptr<Consumer> MakeArrival(const Wiring& wiring) { return std::make_unique<Arrival>(wiring); }

}  // namespace tailrace
