#include "operators/junction.h"

namespace tailrace {
namespace {

// UNION ALL: out = the sum of the inputs. A watermark is the least of those of the inputs that have not ended.
// State: none.
class Union final : public Junction {
 public:
  explicit Union(const Wiring& wiring) : Junction(wiring), plan_(wiring.plan) {}

 private:
  void Consume(size_t /*input*/, Wave wave) override { Emit(std::move(wave)); }

  void Advance() override { next_.Advance(LeastProgress(plan_.columns.size())); }

  const Plan& plan_;
};

}  // namespace

std::unique_ptr<Junction> MakeUnion(const Wiring& wiring) { return std::make_unique<Union>(wiring); }

}  // namespace tailrace
