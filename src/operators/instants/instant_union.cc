#include "operators/instants/aligner.h"
#include "operators/instants/by_instant.h"
#include "operators/instants/instants.h"

namespace tailrace {
namespace {

// UNION ALL by instant: the inputs, merged.
// State: none.
class InstantUnion final : public Aligner {
 public:
  explicit InstantUnion(const Wiring& wiring) : Aligner(wiring) {}

 private:
  void Take(std::span<const Batch> stretch) override { Collect(MergeByInstant({stretch.rbegin(), stretch.rend()})); }

  Progress EndStep() override { return LeastProgress(plan_.columns.size()); }
};

}  // namespace

std::unique_ptr<Junction> MakeInstantUnion(const Wiring& wiring) { return std::make_unique<InstantUnion>(wiring); }

}  // namespace tailrace
