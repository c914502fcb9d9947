#pragma once

#include <memory>
#include <vector>

#include "functions/row_evaluator.h"
#include "plan/match/match_node.h"

namespace tailrace {

struct PartitionRows;

std::unique_ptr<Accumulator> MakeAccumulator(const MatchValue& aggregate, PayloadLayout& layout);
// Its columns are the values of `of`.
RowEvaluator MakeRowEvaluator(const Expr& expr, const MatchExpr& of);

// Feeds the rows of a match to an aggregate. It is for one worker.
class Tally {
 public:
  Tally(const MatchValue& aggregate, const Accumulator& accumulator);

  // Gives the argument, or null if the aggregate leaves the row out. Throws if an argument fails.
  const Column* Add(Entry entry, const PartitionRows& partition, int64_t position, size_t variable);

 private:
  const Column& Evaluate(size_t argument, const PartitionRows& partition, int64_t position, size_t variable);

  const MatchValue& aggregate_;
  const Accumulator& accumulator_;
  std::vector<RowEvaluator> arguments_;
  Column no_argument_;
};

}  // namespace tailrace
