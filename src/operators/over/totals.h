#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <vector>

#include "operators/over/layout.h"
#include "state/payload.h"

namespace tailrace {

// What is the same for all rows of a partition.
struct OverSummary {
  // Whether every row surely gets the same from both.
  bool Equals(const OverSummary& other) const;

  int64_t rows = 0;                          // Zero if no call needs it.
  std::vector<Column> values;                // By call: one row, if it is over the whole partition.
  std::vector<std::optional<Error>> errors;  // By call.
};

// Calls visit(row, copies) for the rows of a partition, from one of its ends, until that gives false.
using OverWalk = absl::FunctionRef<void(bool backwards, absl::FunctionRef<bool(const Record&, int64_t)> visit)>;

// Accumulates a summary, from rows in any order.
class OverTotals {
 public:
  explicit OverTotals(const OverLayout& layout) : layout_(layout), accumulators_(layout.totals) {}

  void Add(const Record& row, int64_t weight, OverArguments& arguments);
  // first_value and the like are not accumulated, but found by a short walk.
  OverSummary Summarize(OverWalk walk) const;

  void Save(ByteWriter& out, bool may_patch = false) const;
  const Payload& Accumulators() const { return accumulators_; }
  void Restore(ByteReader& in);

 private:
  void Pick(const OverCall& call, OverWalk walk, Column& value) const;

  const OverLayout& layout_;
  int64_t rows_ = 0;
  Payload accumulators_;
};

}  // namespace tailrace
