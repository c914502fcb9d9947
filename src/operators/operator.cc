#include "operators/operator.h"

#include <algorithm>

#include "base/clock.h"

namespace tailrace {

void Operator::Emit(Wave wave) {
  std::erase_if(wave, [](const Batch& batch) { return batch.rows == 0; });
  ThrowIfInterrupted();
  if (!wave.empty()) next_.Consume(std::move(wave));
}

void Operator::Emit(const Batch& batch) {
  for (size_t begin = 0; begin < batch.rows;) {
    Wave wave;
    for (const size_t end = std::min(batch.rows, begin + kWaveRows); begin < end; begin += wave.back().rows) {
      wave.push_back(batch.Slice(begin, std::min(kBatchRows, end - begin)));
    }
    Emit(std::move(wave));
  }
}

std::unique_ptr<Consumer> MakeOperator(const Wiring& wiring) {
  const Plan& plan = wiring.plan;
  if (const auto* node = plan.As<WindowNode>()) {
    return std::holds_alternative<WindowGrid>(node->window.shape) ? MakeWindow(wiring) : MakeSessionWindow(wiring);
  }
  if (const auto* node = plan.As<AggregateNode>()) {
    if (!node->window) return MakeAggregate(wiring);
    const auto* grid = std::get_if<WindowGrid>(&node->window->shape);
    if (grid == nullptr) return MakeSessionAggregate(wiring);
    return node->final && grid->Overlaps() ? MakeSlidingAggregate(wiring) : MakeAggregate(wiring);
  }
  if (plan.As<MapNode>() != nullptr) return MakeMap(wiring);
  if (plan.As<FinalizeNode>() != nullptr) return MakeFinalize(wiring);
  if (plan.As<SortNode>() != nullptr) return MakeSort(wiring);
  TR_CHECK(plan.As<LimitNode>() != nullptr);
  return MakeLimit(wiring);
}

}  // namespace tailrace
