#pragma once

#include <functional>
#include <memory>
#include <span>

#include "operators/match/match_worker.h"

namespace tailrace {

// Puts what the workers have found in one order: by stamp, and then by key. What was certain before a problem goes
// before it, so that where a run stops does not depend on the size of a batch.
class MatchMerger {
 public:
  MatchMerger(const MatchLayout& layout, OperatorContext& context, const Consumer& reader,
              std::function<void(const Batch&)> emit)
      : layout_(layout), context_(context), reader_(reader), emit_(std::move(emit)) {}

  // Some may be null. Throws if one has exceeded the budget.
  void Drain(std::span<const std::unique_ptr<MatchWorker>> workers);

 private:
  void WriteRowsOf(std::span<const Finding> findings, Selection order);

  const MatchLayout& layout_;
  OperatorContext& context_;
  const Consumer& reader_;
  std::function<void(const Batch&)> emit_;
  std::unique_ptr<MatchWorker> writer_;
};

}  // namespace tailrace
