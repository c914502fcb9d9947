#pragma once

#include <atomic>
#include <memory>

#include "functions/evaluator.h"
#include "operators/condition_order.h"

namespace tailrace {

// Runs the conditions of a filter in the order that samples of its rows suggest. The rows that pass and the errors are
// those of the written order: no condition that may fail is overtaken, and if one fails ahead of its turn, the batch is
// filtered again as written.
class AdaptiveFilter {
 public:
  AdaptiveFilter(const ExprPtr& filter, int64_t now, bool adapts);

  // Before the batches of a wave are filtered, and only here, it may take samples of them and change the order.
  void Prepare(const Wave& wave);
  // The rows of the evaluator's batch that pass. Several threads may call it at once.
  RowList Apply(const Batch& batch, Evaluator& evaluator);

  // A line for each condition, in the order in use, with the share of its rows that it has passed in that order.
  std::vector<std::string> Describe(std::span<const std::string> column_names) const;

 private:
  struct Condition {
    ExprPtr expr;
    bool is_early = false;  // It comes before one that is written before it.
    std::atomic<uint64_t> seen = 0;
    std::atomic<uint64_t> passed = 0;
  };

  void StartLearning();
  bool HasOrdinaryTexts(const Batch& batch) const;
  void TakeSample(const Batch& batch);
  void FollowOrder();
  double WorkSoFar() const;

  ExprPtr filter_;
  int64_t now_;
  bool adapts_;
  std::vector<Condition> conditions_;  // As written.
  std::vector<Condition*> in_use_;
  bool is_reordered_ = false;
  size_t changes_ = 0;

  std::unique_ptr<ConditionOrder> order_;  // Once enough rows have come.
  std::vector<size_t> growing_texts_;      // Columns whose size could make a condition fail.
  uint64_t rows_ = 0;
  uint64_t next_look_at_;  // In rows.
  double paid_ = 0;        // The part of WorkSoFar that samples have used up.
};

}  // namespace tailrace
