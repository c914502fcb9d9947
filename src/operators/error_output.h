#pragma once

#include "operators/operator.h"

namespace tailrace {

// Rows of a batch for which an expression failed.
struct Failures {
  Batch batch;
  std::vector<RowError> errors;
};

// With these rows, in any order, and their errors.
Failures Subset(const Failures& all, Selection rows);

// The side output of an operator. The error of a row that can be retracted is weighted like the row and goes away
// with it. It is rejected only once the row is final, or, with instants, once an instant is complete at which it came.
class ErrorOutput {
 public:
  // `rows` is the plan whose rows may fail.
  ErrorOutput(const Plan& rows, OperatorContext& context);

  void Report(const Failures& failures);
  // Takes the progress of those rows.
  void Advance(const Progress& progress);

  // A row of the set that is given to OperatorContext::ShowProvisional.
  static Rejection ToRejection(const Batch& provisional, size_t row);

 private:
  OperatorContext& context_;
  std::vector<std::string> names_;
  std::optional<size_t> closing_;
  bool by_instant_;
  RowSet* provisional_ = nullptr;
};

}  // namespace tailrace
