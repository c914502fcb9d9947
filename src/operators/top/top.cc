#include "operators/top/top.h"

#include <utility>

namespace tailrace {

void TopOperator::EmitInWaves(std::vector<Wave> parts) {
  Wave wave;
  size_t rows = 0;
  for (Wave& part : parts) {
    for (Batch& batch : part) {
      rows += wave.emplace_back(std::move(batch)).rows;
      if (rows < kWaveRows) continue;
      Emit(std::exchange(wave, {}));
      rows = 0;
    }
  }
  Emit(std::move(wave));
}

void TopOperator::PassOn(Progress progress) {
  if (node_.gives_rank) progress.watermarks.push_back(kDawn);
  next_.Advance(progress);
}

std::unique_ptr<Consumer> MakeTop(const Wiring& wiring) {
  const TopNode& node = *wiring.plan.As<TopNode>();
  const std::optional<size_t> closing = ClosingColumn(wiring.InputColumns(), node.ordering.partition);
  if (node.by_arrival) return MakeTopByArrival(wiring, closing);
  if (!node.final) return MakeChangingTop(wiring, closing);
  const std::optional<size_t> release = ReleaseColumn(node.ordering.order, wiring.InputColumns());
  return release && !closing ? MakeReleasingTop(wiring, *release) : MakeClosingTop(wiring, closing);
}

}  // namespace tailrace
