#include "operators/match/match_layout.h"

#include <algorithm>

#include "plan/fallibility.h"
#include "plan/match/match_reach.h"
#include "plan/predicates.h"

namespace tailrace {
namespace {

// Of the order, only the time is read again.
ColumnList StoredColumns(MatchNode node) {
  node.ordering.order.resize(std::min<size_t>(node.ordering.order.size(), 1));
  node.ordering.ties.clear();
  PlanNode whole = std::move(node);
  ColumnList columns;
  for (const size_t* column : ColumnReferences(whole)) columns.push_back(*column);
  std::sort(columns.begin(), columns.end());
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  return columns;
}

}  // namespace

MatchLayout::MatchLayout(const Plan& match, int64_t budget)
    : plan(match.shared_from_this()),
      node(*match.As<MatchNode>()),
      automaton(*node.automaton),
      names(NamesOf(match.Input()->columns)),
      stored(StoredColumns(node)),
      cells(TypesOf(match.Input()->columns), stored, node.conditions.size() + 2),
      keys(TypesOf(match.Input()->columns), node.ordering.partition),
      threads(node),
      most_threads(budget),
      rows_before(RowsReadBefore(node)),
      rows_after(RowsReadAfter(node)),
      remembers_partitions(RemembersPartitions(node)),
      tests_match_number(TestsMatchNumber(node)),
      front_covers(node.skip == AfterMatch::kPastLastRow && !node.within && threads.identity > 1),
      in_order(node.skip != AfterMatch::kToNextRow || CountsMatches(node) || rows_after > 0 ||
               node.rows == RowsPerMatch::kAllWithUnmatched) {
  for (size_t variable = 0; variable < node.conditions.size(); ++variable) variables.push_back(Split(variable));
  for (const size_t key : node.ordering.partition) {
    outputs.push_back({.field = {names[key], keys.Types()[key]}, .column = key});
  }
  outputs.insert(outputs.end(), node.outputs.begin(), node.outputs.end());

  const bool may_be_empty = std::ranges::count(automaton.first, Automaton::kAccept) > 0;
  if (remembers_partitions || may_be_empty || node.rows == RowsPerMatch::kAllWithUnmatched) return;
  first_variables_.emplace();
  for (const Automaton::StateId state : automaton.first) first_variables_->push_back(automaton.states[state].variable);
}

MatchLayout::Variable MatchLayout::Split(size_t variable) const {
  const MatchExpr& condition = node.conditions[variable];
  Variable split;
  Exprs in_input;  // By value. Null unless it is a column of the tested row.
  for (const MatchValue& value : condition.values) {
    const bool is_near = value.IsOfRow() && value.row.from == MatchRow::From::kCurrent;
    const bool is_column = is_near && value.kind == MatchValue::Kind::kColumn && value.row.shift == 0;
    in_input.push_back(is_column ? MakeColumnRef(value.column, value.field.type) : nullptr);
    split.is_fixed = split.is_fixed && is_near;
    split.sees_own = split.sees_own || (threads.RegisterOf(value) && value.row.among[variable]);
  }
  Exprs of_row;
  Exprs rest;
  for (const ExprPtr& conjunct : WrittenConditions(condition.expr)) {
    if (AnyNode(*conjunct, [&](const Expr& part) { return part.IsColumn() && !in_input[part.column]; })) {
      rest.push_back(conjunct);
    } else {
      of_row.push_back(Substitute(conjunct, in_input));
    }
  }
  split.of_row = Conjunction(std::move(of_row));
  split.rest = Conjunction(std::move(rest));
  for (size_t index = 0; index < threads.registers.size(); ++index) {
    if (threads.registers[index].value->row.among[variable]) split.registers.push_back(index);
  }
  return split;
}

std::vector<int64_t> MatchLayout::Pack(const Batch& batch) const {
  std::vector<int64_t> rows = cells.Pack(batch);
  Evaluator evaluator(batch, /*now=*/0);
  const Selection all = AllRows(batch.rows);
  for (size_t variable = 0; variable < variables.size(); ++variable) {
    const auto judge = [&](Selection some, Verdict verdict) {
      for (const uint32_t row : some) cells.Flags(&rows[row * cells.Words()])[variable] = static_cast<uint8_t>(verdict);
    };
    const Verdict passed = variables[variable].rest ? Verdict::kRestDecides : Verdict::kTrue;
    const ExprPtr& of_row = variables[variable].of_row;
    judge(all, of_row ? Verdict::kFalse : passed);
    if (!of_row) continue;
    judge(evaluator.Filter(*of_row, all), passed);
    judge(FailedRows(evaluator.TakeErrors()), Verdict::kAllDecides);
  }
  return rows;
}

bool MatchLayout::IsIrrelevant(int64_t* packed) const {
  const auto is_false = [&](size_t variable) { return Verdict{cells.Flags(packed)[variable]} == Verdict::kFalse; };
  return first_variables_ && std::ranges::all_of(*first_variables_, is_false);
}

}  // namespace tailrace
