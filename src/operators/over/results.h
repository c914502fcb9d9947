#pragma once

#include <vector>

#include "operators/error_output.h"
#include "operators/over/layout.h"

namespace tailrace {

// Rows with the results of their calls, collected one by one.
class OverResults {
 public:
  explicit OverResults(const OverLayout& layout);

  size_t Size() const { return offsets_.size(); }
  const Record& RowAt(size_t row) const { return records_[offsets_[row]]; }
  // The time that the watermark had to pass for each row, if the layout has a time.
  std::span<const int64_t> ReadyTimes() const { return ready_times_; }

  // Copies the row. The other changes are to the row that was added last.
  void Add(const Record& row, int64_t ready_time);
  Column& ResultOf(size_t call) { return results_[call]; }
  void Copy(size_t call, const Column& value);
  // Takes the result of the row before, unless that has failed.
  bool Repeat(size_t call);
  void Fail(size_t call, const Error& error);

  // Compares results and errors.
  bool AreSame(size_t row, const OverResults& other, size_t other_row) const;
  // Bytes that are equal if AreSame holds.
  std::string Fingerprint(size_t row) const;

  // Some rows, which ascend, as the operator gives them.
  Failures Take(Selection rows) const;
  Failures TakeAll() const { return Take(AllRows(Size())); }

 private:
  // Null if the row has not failed.
  const Error* ErrorOf(size_t row) const;

  const OverLayout& layout_;
  std::vector<Record> records_;  // Each header is followed by its bytes.
  std::vector<size_t> offsets_;
  std::vector<int64_t> ready_times_;
  std::vector<Column> results_;  // With room for more rows.
  size_t capacity_ = 8;
  std::vector<RowError> errors_;
};

// Reports the rows that failed, and gives the others.
Batch WithoutFailed(const Failures& rows, ErrorOutput& errors);

}  // namespace tailrace
