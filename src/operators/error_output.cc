#include "operators/error_output.h"

#include <algorithm>

#include "data/value_text.h"
#include "state/row_set.h"

namespace tailrace {
namespace {

enum ProvisionalColumn : uint8_t { kState, kMessage, kRecord, kPane };

// For an operator that is run one instant at a time, and so is advanced after each.
constexpr int64_t kInstantAtHand = kDawn + 1;

}  // namespace

Failures Subset(const Failures& all, Selection rows) {
  Failures subset{all.batch.Take(rows)};
  for (uint32_t i = 0; i < rows.size() && !all.errors.empty(); ++i) {
    const auto found = std::ranges::lower_bound(all.errors, rows[i], {}, &RowError::row);
    if (found != all.errors.end() && found->row == rows[i]) subset.errors.push_back({i, found->error});
  }
  return subset;
}

ErrorOutput::ErrorOutput(const Plan& rows, OperatorContext& context)
    : context_(context),
      names_(NamesOf(SchemaOf(rows.columns))),
      closing_(ClosingColumn(rows.columns, rows.columns.size())),
      by_instant_(rows.by_instant) {
  if (rows.append_only) return;
  const std::vector<Type> types = {TypeId::kText, TypeId::kText, TypeId::kText, TypeId::kBigInt};
  provisional_ = &context.State().Create<RowSet>(types, kPane);
  if (!by_instant_) context.ShowProvisional(*provisional_);
}

void ErrorOutput::Report(const Failures& failures) {
  const Batch& batch = failures.batch;
  for (const auto& [row, error] : failures.errors) {
    const std::string record = RowText(batch, names_, row);
    if (provisional_ == nullptr) {
      context_.Reject({Rejection::Reason::kExpression, batch.provenance.Describe(row), error, record});
      continue;
    }
    Batch change = TextBatch(kPane, {{{std::string(error.state.code), error.message, record}}});
    int64_t pane = closing_ ? batch.columns[*closing_].Get<int64_t>(row) : 0;
    if (by_instant_) pane = batch.instants.Exists() ? batch.instants.Get<int64_t>(row) : kInstantAtHand;
    change.columns.push_back(IntegerColumn(pane, 1));
    change.weights = IntegerColumn(batch.Weight(row), 1);
    provisional_->Apply(change);
  }
}

void ErrorOutput::Advance(const Progress& progress) {
  if (provisional_ == nullptr) return;
  const int64_t limit =
      by_instant_ && !progress.ended ? std::max(progress.instant, kInstantAtHand + 1) : progress.Of(closing_);
  for (Batch final; (final = provisional_->TakeBefore(limit)).rows > 0;) {
    for (size_t row = 0; row < final.rows; ++row) {
      // What the query gives on empty windows is never shown.
      if (by_instant_ && final.columns[kPane].Get<int64_t>(row) == kDawn) continue;
      for (int64_t left = final.Weight(row); left > 0; --left) context_.Reject(ToRejection(final, row));
    }
  }
}

Rejection ErrorOutput::ToRejection(const Batch& provisional, size_t row) {
  const auto text = [&](ProvisionalColumn column) { return provisional.columns[column].Get<std::string_view>(row); };
  return {Rejection::Reason::kExpression, "", Error(SqlState::Of(text(kState)), "{}", text(kMessage)),
          std::string(text(kRecord))};
}

}  // namespace tailrace
