#include "operators/rules/rule_source.h"

#include "data/value_text.h"

namespace tailrace {

Admitted Admit(const RuleSource& source, const Batch& batch, std::span<const std::string> names) {
  Evaluator evaluator(batch, /*now=*/0);
  const Selection all = AllRows(batch.rows);
  Admitted admitted{.batch = {batch.rows},
                    .rows = source.filter ? evaluator.Filter(*source.filter, all) : RowList(all.begin(), all.end())};
  for (size_t i = 0; i < source.outputs.size() && !admitted.rows.empty(); ++i) {
    const Column column = evaluator.Evaluate(*source.outputs[i], admitted.rows);
    admitted.batch.columns.push_back(column.Size() < batch.rows ? column.Repeat(batch.rows) : column);
  }
  if (const std::vector<RowError> errors = evaluator.TakeErrors(); !errors.empty()) {
    admitted.rows = Difference(admitted.rows, FailedRows(errors));
    for (const RowError& one : errors)
      admitted.rejections.push_back({Rejection::Reason::kExpression, "", one.error, RowText(batch, names, one.row)});
  }
  if (admitted.rows.size() < batch.rows) admitted.batch = admitted.batch.Take(admitted.rows);
  return admitted;
}

}  // namespace tailrace
