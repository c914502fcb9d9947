#include "operators/over/totals.h"

#include "data/ordered_bytes.h"
#include "operators/over/results.h"

namespace tailrace {

bool OverSummary::Equals(const OverSummary& other) const {
  for (size_t i = 0; i < values.size(); ++i) {
    if (errors[i].has_value() != other.errors[i].has_value()) return false;
    if (errors[i] && errors[i]->message != other.errors[i]->message) return false;
    if (values[i].Exists() && !IdenticalValues(values[i], 0, other.values[i], 0)) return false;
  }
  return rows == other.rows;
}

void OverTotals::Add(const Record& row, int64_t weight, OverArguments& arguments) {
  if (layout_.needs_size) rows_ += weight;
  for (size_t i = 0; i < layout_.calls.size(); ++i) {
    if (layout_.calls[i].method == OverLayout::Method::kTotal) arguments.Add(i, accumulators_.Words(), row, weight);
  }
}

void OverTotals::Pick(const OverCall& call, OverWalk walk, Column& value) const {
  int64_t left = call.function == OverCall::Function::kNthValue ? call.count : 1;
  walk(call.function == OverCall::Function::kLastValue, [&](const Record& row, int64_t copies) {
    const std::string_view packed = layout_.format.Value(row, *call.value);
    if (!call.ignore_nulls || !ordered::IsNull(packed.data())) left -= copies;
    if (left <= 0) layout_.format.Read(packed, *call.value, value, 0);
    return left > 0;
  });
  if (left > 0) value.SetNull(0);
}

OverSummary OverTotals::Summarize(OverWalk walk) const {
  OverSummary summary{rows_};
  for (size_t i = 0; i < layout_.calls.size(); ++i) {
    const OverLayout::Call& call = layout_.calls[i];
    if (call.method < OverLayout::Method::kTotal) continue;
    summary.values.resize(i + 1);
    summary.errors.resize(i + 1);
    Column& value = summary.values[i] = Column(call.result.type, 1);
    if (call.method == OverLayout::Method::kTotalPick) {
      Pick(call, walk, value);
      continue;
    }
    try {
      call.accumulator->Finish(accumulators_.Words(), value, 0);
    } catch (const Error& error) {
      value.SetNull(0);
      summary.errors[i] = error;
    }
  }
  return summary;
}

void OverTotals::Save(ByteWriter& out, bool may_patch) const {
  out.Put(rows_);
  accumulators_.Save(out, may_patch);
}

void OverTotals::Restore(ByteReader& in) {
  rows_ = in.Get<int64_t>();
  accumulators_.Restore(in);
}

}  // namespace tailrace
