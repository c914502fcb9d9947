#include "operators/recursion/loop.h"

#include <algorithm>
#include <utility>

namespace tailrace {

Loop::Loop(const Plan& term, OperatorContext& outer, Owner& owner, bool passing)
    : outer_(outer),
      owner_(owner),
      own_state_(passing ? std::make_optional<StateStore>() : std::nullopt),
      graph_(term, *this, *this) {
  for (const Graph::Entry& entry : graph_.Entries()) {
    const auto* node = entry.leaf->As<LoopInputNode>();
    ports_.push_back({entry, node, {std::vector<int64_t>(node->columns.size(), kDawn)}});
    if (std::ranges::find(inputs_, node->input) == inputs_.end()) inputs_.push_back(node->input);
  }
}

void Loop::Feed(size_t input, std::span<const Batch> changes) {
  for (const Port& port : ports_) {
    if (port.node->input != input) continue;
    ForEachWave(changes, [&](Wave wave) {
      for (size_t i = 0; i < wave.size() && input == kRecursiveTable; ++i)
        wave[i] = wave[i].Project(port.node->columns);
      const bool needs_copies = port.entry.leaf->append_only && std::ranges::any_of(wave, &Batch::Weights);
      needs_copies ? ConsumeCopies(wave, *port.entry.consumer) : port.entry.consumer->Consume(std::move(wave));
    });
  }
}

void Loop::End(size_t input) {
  for (Port& port : ports_) {
    if (port.node->input == input && !std::exchange(port.progress.ended, true)) {
      port.entry.consumer->Advance(port.progress);
    }
  }
}

void Loop::Settle() {
  for (const Port& port : ports_) {
    if (!port.progress.ended) port.entry.consumer->Advance(port.progress);
  }
}

void Loop::Consume(Wave wave) {
  for (const Batch& batch : wave) owner_.Derive(batch);
}

void Loop::ShowProvisional(RowSet& errors) {
  if (!own_state_) outer_.ShowProvisional(errors);
}

}  // namespace tailrace
