#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/batch.h"
#include "functions/row_evaluator.h"

namespace tailrace {

// The values of the match at hand, each a column of one row. Their text lies in the events.
class RuleValues {
 public:
  // An expression over them.
  class Formula {
   public:
    Formula(const ExprPtr& expr, const RuleValues& values);

    // Valid until the next evaluation or change of a value. Throws if it fails.
    const Column& Evaluate();
    bool Holds() {
      const Column& truth = Evaluate();
      return !truth.IsNull(0) && truth.Get<bool>(0);
    }

   private:
    const RuleValues& values_;
    std::vector<size_t> reads_;
    ExprPtr expr_;                           // Over those.
    std::optional<RowEvaluator> evaluator_;  // Unless it is just a value.
  };

  explicit RuleValues(const Schema& schema);

  std::span<Column> Columns() { return columns_; }
  void Load(size_t value, const Column& from, size_t row) { slots_[value].Load(from, row); }

 private:
  std::vector<Column> columns_;
  std::vector<ValueSlot> slots_;
};

}  // namespace tailrace
