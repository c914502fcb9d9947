#include "operators/match/tally.h"

#include "operators/match/partition_rows.h"

namespace tailrace {

std::unique_ptr<Accumulator> MakeAccumulator(const MatchValue& aggregate, PayloadLayout& layout) {
  const std::optional<size_t>& argument = aggregate.call.argument;
  return MakeAccumulator(aggregate.call, argument ? aggregate.arguments[*argument].expr->type : Type(),
                         GroupChanges::kInserts, layout);
}

RowEvaluator MakeRowEvaluator(const Expr& expr, const MatchExpr& of) {
  std::vector<Type> types;
  for (const MatchValue& value : of.values) types.push_back(value.field.type);
  return {expr, types};
}

Tally::Tally(const MatchValue& aggregate, const Accumulator& accumulator)
    : aggregate_(aggregate), accumulator_(accumulator) {
  for (const MatchExpr& argument : aggregate.arguments)
    arguments_.push_back(MakeRowEvaluator(*argument.expr, argument));
}

const Column& Tally::Evaluate(size_t argument, const PartitionRows& partition, int64_t position, size_t variable) {
  const std::vector<MatchValue>& values = aggregate_.arguments[argument].values;
  RowEvaluator& evaluator = arguments_[argument];
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].IsOfRow()) {
      partition.Read(values[i], position, variable, evaluator.Input(i));
    } else {
      evaluator.Input(i).Set(partition.matches + 1);
    }
  }
  return evaluator.Evaluate();
}

const Column* Tally::Add(Entry entry, const PartitionRows& partition, int64_t position, size_t variable) {
  const AggregateCall& call = aggregate_.call;
  if (call.filter) {
    const Column& admits = Evaluate(*call.filter, partition, position, variable);
    if (admits.IsNull(0) || !admits.Get<bool>(0)) return nullptr;
  }
  const Column& value = call.argument ? Evaluate(*call.argument, partition, position, variable) : no_argument_;
  if (value.IsNull(0)) return nullptr;
  accumulator_.AddOne(entry, value);
  return &value;
}

}  // namespace tailrace
