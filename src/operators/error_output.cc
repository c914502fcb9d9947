#include "operators/error_output.h"

#include "data/value_text.h"
#include "state/row_set.h"

namespace tailrace {
namespace {

enum ProvisionalColumn : uint8_t { kState, kMessage, kRecord, kPane };

}  // namespace

ErrorOutput::ErrorOutput(const Plan& rows, OperatorContext& context)
    : context_(context),
      names_(NamesOf(SchemaOf(rows.columns))),
      closing_(ClosingColumn(rows.columns, rows.columns.size())) {
  if (rows.append_only) return;
  const std::vector<Type> types = {TypeId::kText, TypeId::kText, TypeId::kText, TypeId::kBigInt};
  provisional_ = &context.State().Create<RowSet>(types, kPane);
  context.ShowProvisional(*provisional_);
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
    change.columns.push_back(IntegerColumn(closing_ ? batch.columns[*closing_].Get<int64_t>(row) : 0, 1));
    change.weights = IntegerColumn(batch.Weight(row), 1);
    provisional_->Apply(change);
  }
}

void ErrorOutput::Advance(const Progress& progress) {
  if (provisional_ == nullptr) return;
  for (Batch final; (final = provisional_->TakeBefore(progress.Of(closing_))).rows > 0;) {
    final = ExpandWeights(final);
    for (size_t row = 0; row < final.rows; ++row) context_.Reject(ToRejection(final, row));
  }
}

Rejection ErrorOutput::ToRejection(const Batch& provisional, size_t row) {
  const auto text = [&](ProvisionalColumn column) { return provisional.columns[column].Get<std::string_view>(row); };
  return {Rejection::Reason::kExpression, "", Error(SqlState::Of(text(kState)), "{}", text(kMessage)),
          std::string(text(kRecord))};
}

}  // namespace tailrace
