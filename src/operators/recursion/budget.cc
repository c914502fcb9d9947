#include "operators/recursion/budget.h"

namespace tailrace {
namespace {

constexpr std::string_view kAdvice = "If it runs in a cycle, use UNION in place of UNION ALL, or bound it in WHERE.";

// About what it costs to store a row, without its text.
int64_t RowBytes(const Batch& batch) { return 32 + 8 * std::ssize(batch.columns); }

}  // namespace

void RecursionBudget::SpendRound(const Wave& rows) {
  for (const Batch& batch : rows) {
    if (rounds_ == 0 || batch.Weights() == nullptr) continue;
    for (size_t row = 0; row < batch.rows; ++row) Spend(Int128{batch.Weight(row) - 1} * RowBytes(batch));
  }
  if (rounds_++ <= limits_.rounds) return;
  throw Error(WorkLimits::kExceeded, "recursive query \"{}\" still gives rows after {} rounds (max_recursion)", query_,
              limits_.rounds)
      .WithHint(fmt::format("{} Otherwise SET max_recursion higher.", kAdvice));
}

void RecursionBudget::SpendOnRows(const Batch& batch, Selection rows) {
  int64_t bytes = RowBytes(batch) * std::ssize(rows);
  for (const Column& column : batch.columns) {
    if (column.GetType().GetStorage() != Storage::kText) continue;
    for (const uint32_t row : rows) bytes += column.IsNull(row) ? 0 : std::ssize(column.Get<std::string_view>(row));
  }
  Spend(bytes);
}

void RecursionBudget::Spend(Int128 bytes) {
  if (bytes_ + bytes > Int128{limits_.megabytes} << 20) {
    throw Error(WorkLimits::kExceeded, "recursive query \"{}\" gives over {} MiB of rows (max_recursion_mb)", query_,
                limits_.megabytes)
        .WithHint(fmt::format("{} Otherwise SET max_recursion_mb higher.", kAdvice));
  }
  bytes_ += static_cast<int64_t>(bytes);
}

}  // namespace tailrace
