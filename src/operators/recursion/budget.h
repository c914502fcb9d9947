#pragma once

#include <string>
#include <utility>

#include "operators/operator.h"

namespace tailrace {

// What a recursive query may do in one step. Spending more throws.
class RecursionBudget {
 public:
  RecursionBudget(std::string query, WorkLimits limits) : query_(std::move(query)), limits_(limits) {}

  void Renew() { rounds_ = bytes_ = 0; }
  // On the rows that a round puts into the table. The first is that of the base term, and is free.
  void SpendRound(const Wave& rows);
  // On rows that are new.
  void SpendOnRows(const Batch& batch, Selection rows);

  int64_t Rounds() const { return rounds_; }
  bool IsLow() const { return rounds_ > limits_.rounds || bytes_ >> 19 >= limits_.megabytes; }

 private:
  void Spend(Int128 bytes);

  std::string query_;
  WorkLimits limits_;
  int64_t rounds_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace tailrace
