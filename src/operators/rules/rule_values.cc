#include "operators/rules/rule_values.h"

#include <algorithm>

namespace tailrace {

RuleValues::RuleValues(const Schema& schema) {
  for (const Field& field : schema) slots_.push_back(ValueSlot::Of(columns_.emplace_back(field.type, 1)));
}

RuleValues::Formula::Formula(const ExprPtr& expr, const RuleValues& values) : values_(values) {
  std::vector<Type> types;
  expr_ = Rewrite(expr, [&](const ExprPtr& node) -> ExprPtr {
    if (!node->IsColumn()) return nullptr;
    const auto read = static_cast<size_t>(std::ranges::find(reads_, node->column) - reads_.begin());
    if (read == reads_.size()) {
      reads_.push_back(node->column);
      types.push_back(node->type);
    }
    return MakeColumnRef(read, node->type);
  });
  if (!expr_->IsColumn()) evaluator_.emplace(*expr_, types);
}

const Column& RuleValues::Formula::Evaluate() {
  if (!evaluator_) return values_.columns_[reads_[0]];
  for (size_t i = 0; i < reads_.size(); ++i) evaluator_->Input(i).Assign(values_.slots_[reads_[i]]);
  return evaluator_->Evaluate();
}

}  // namespace tailrace
