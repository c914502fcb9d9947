#include <algorithm>

#include "base/calendar.h"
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

  void Advance() override {
    Progress least{std::vector<int64_t>(plan_.columns.size(), kNever), AllEnded()};
    for (size_t input = 0; input < plan_.inputs.size(); ++input) {
      for (size_t i = 0; i < plan_.columns.size(); ++i) {
        least.watermarks[i] = std::min(least.watermarks[i], ProgressOf(input).Of(i));
      }
    }
    next_.Advance(least);
  }

  const Plan& plan_;
};

}  // namespace

std::unique_ptr<Junction> MakeUnion(const Wiring& wiring) { return std::make_unique<Union>(wiring); }

}  // namespace tailrace
