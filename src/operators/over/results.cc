#include "operators/over/results.h"

#include <algorithm>
#include <cstring>

#include "data/row_codec.h"

namespace tailrace {
namespace {

// Text is not copied.
void CopyValue(const Column& from, size_t from_row, Column& to, size_t to_row) {
  if (from.IsNull(from_row)) return to.SetNull(to_row);
  WithStorage(to.GetType(),
              [&]<typename T>(std::type_identity<T>) { to.MutableValues<T>()[to_row] = from.Get<T>(from_row); });
}

}  // namespace

OverResults::OverResults(const OverLayout& layout) : layout_(layout) {
  for (const OverLayout::Call& call : layout.calls) results_.emplace_back(call.result.type, capacity_);
}

void OverResults::Add(const Record& row, int64_t ready_time) {
  if (Size() == capacity_) {
    for (Column& result : results_) result = Column::Concat(std::array{result, Column(result.GetType(), capacity_)});
    capacity_ *= 2;
  }
  offsets_.push_back(records_.size());
  records_.resize(records_.size() + row.size / sizeof(Record) + 2);
  std::memcpy(&records_[offsets_.back()], &row, sizeof(Record) + row.size);
  if (layout_.time) ready_times_.push_back(ready_time);
}

void OverResults::Copy(size_t call, const Column& value) {
  CopyValue(value, 0, results_[call], Size() - 1);
  results_[call].BorrowText(value);
}

bool OverResults::Repeat(size_t call) {
  if (ErrorOf(Size() - 2) != nullptr) return false;
  CopyValue(results_[call], Size() - 2, results_[call], Size() - 1);
  return true;
}

void OverResults::Fail(size_t call, const Error& error) {
  const auto row = static_cast<uint32_t>(Size() - 1);
  results_[call].SetNull(row);
  if (ErrorOf(row) == nullptr) errors_.push_back({row, error});
}

const Error* OverResults::ErrorOf(size_t row) const {
  const auto found = std::ranges::lower_bound(errors_, row, {}, &RowError::row);
  return found != errors_.end() && found->row == row ? &found->error : nullptr;
}

bool OverResults::AreSame(size_t row, const OverResults& other, size_t other_row) const {
  if (ErrorOf(row) != nullptr || other.ErrorOf(other_row) != nullptr)
    return Fingerprint(row) == other.Fingerprint(other_row);
  for (size_t i = 0; i < results_.size(); ++i) {
    if (!IdenticalValues(results_[i], row, other.results_[i], other_row)) return false;
  }
  return true;
}

std::string OverResults::Fingerprint(size_t row) const {
  ByteWriter out;
  PutRow(out, results_, row);
  if (const Error* error = ErrorOf(row)) out.Put(error->message);
  return std::move(out.Bytes());
}

Failures OverResults::Take(Selection rows) const {
  if (rows.empty()) return {};
  std::vector<const Record*> records(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) records[i] = &RowAt(rows[i]);
  Failures taken{.batch = {rows.size(), layout_.format.Unpack(records)}};
  for (const Column& result : results_) taken.batch.columns.push_back(result.Take(rows));
  for (const auto& [row, error] : errors_) {
    const auto found = std::ranges::lower_bound(rows, row);
    if (found != rows.end() && *found == row)
      taken.errors.push_back({static_cast<uint32_t>(found - rows.begin()), error});
  }
  return taken;
}

Batch WithoutFailed(const Failures& rows, ErrorOutput& errors) {
  if (rows.errors.empty()) return rows.batch;
  errors.Report(rows);
  return rows.batch.Without(FailedRows(rows.errors));
}

}  // namespace tailrace
