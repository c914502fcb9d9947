// The clauses of MATCH_RECOGNIZE.

#include <algorithm>

#include "base/calendar.h"
#include "plan/bind_length.h"
#include "plan/match/match_scope.h"
#include "plan/optimize.h"
#include "plan/subqueries.h"

namespace tailrace {
namespace {

bool IsOrderedByTime(const MatchNode& node, const Plan& rows) {
  if (node.ordering.order.empty() || node.ordering.order[0].descending) return false;
  const Type type = rows.columns[node.ordering.order[0].column].type;
  return type.IsPointInTime() || type.IsInteger();
}

int64_t BindWithin(const ast::Expr& written, const PlanColumn& time, BindContext& context) {
  const std::string hint = time.type.IsInteger() ? fmt::format("\"{}\" is an integer, so write WITHIN 100.", time.name)
                                                 : "Write WITHIN INTERVAL '5' MINUTE.";
  const int64_t length = BindPositiveLength(written, time.type.IsInteger(), "WITHIN", hint, context);
  if (time.type.id == TypeId::kDate && length % kDay != 0) {
    throw Error(sqlstate::kBadParameter, "WITHIN must be whole days for a DATE column");
  }
  return length;
}

class MatchBinder {
 public:
  MatchBinder(const ast::MatchTable& written, BoundTable input, QueryBinder& query)
      : written_(written), input_(std::move(input.scope)), rows_(std::move(input.plan)), query_(query) {}

  BoundTable Bind() {
    BindOrdering();
    BindPattern();
    MatchScope scope(written_, input_, rows_, query_);
    if (IsOrderedByTime(node_, *rows_)) scope.SetTimeType(TimeType());
    if (written_.skip_to) {
      node_.skip_to = scope.FindSet(*written_.skip_to);
      node_.skip_to_name = written_.skip_to->text;
    }
    BindConditions(scope);

    MapNode result = BindResult(scope);
    // It is there for a bracket to go by, whatever is selected.
    const bool has_time = IsOrderedByTime(node_, *rows_) && !node_.GivesAllRows();
    if (has_time) result.outputs.push_back(time_);
    const size_t keys = node_.ordering.partition.size();
    node_.outputs = scope.Collect(std::span(result.outputs).subspan(keys), keys);
    if (has_time) result.outputs.pop_back();
    const PlanPtr plan = MapWithSubqueries(std::move(result), MakePlan(std::move(node_), rows_));
    return {plan, Scope::Of(plan->columns, input_.items.empty() ? "" : input_.items[0].table)};
  }

 private:
  size_t BindKey(const ast::Expr& key, std::string_view clause) {
    const ExprPtr value = ExprBinder(input_, query_, clause).BindValue(key);
    if (value->IsConstant()) {
      throw Error(sqlstate::kSyntax, "{} of a pattern takes columns or expressions, not constants or positions", clause)
          .At(key.offset);
    }
    const ExprPtr lowered = LowerSubqueries(rows_, value);
    return Materialize(rows_, lowered);
  }

  void BindOrdering() {
    Ordering& ordering = node_.ordering;
    if (written_.order_by.empty()) {
      if (const std::optional<TimedRows> timed = WithEventTime(rows_)) {
        rows_ = timed->rows;
        ordering.order = {{timed->time}};
      }
    }
    for (const ast::Expr& key : written_.partition_by) ordering.partition.push_back(BindKey(key, "PARTITION BY"));
    for (const auto& [key, descending, nulls_first] : written_.order_by) {
      const size_t column = BindKey(key, "ORDER BY");
      if (std::ranges::count(ordering.partition, column) > 0 && written_.order_by.size() > 1) continue;
      ordering.order.push_back({column, descending, nulls_first.value_or(descending)});
    }
  }

  Type TimeType() const {
    const Type type = rows_->columns[node_.ordering.order[0].column].type;
    return type.IsInteger() ? TypeId::kBigInt : type;
  }

  void BindPattern() {
    node_.rows = written_.rows;
    node_.skip = written_.skip;
    std::vector<std::string> names;
    for (const ast::Name& name : written_.variables) names.push_back(name.text);
    try {
      node_.automaton = std::make_shared<const Automaton>(written_.pattern, std::move(names));
      if (node_.rows == RowsPerMatch::kAllWithUnmatched &&
          std::ranges::any_of(node_.automaton->states, &Automaton::State::excluded)) {
        throw Error(sqlstate::kBadDefinition, "a pattern that excludes rows cannot go with WITH UNMATCHED ROWS");
      }
      if (node_.rows == RowsPerMatch::kOneWithTimeouts && !written_.within) {
        throw Error(sqlstate::kBadDefinition, "SHOW TIMEOUT MATCHES needs a time limit")
            .WithHint("Write WITHIN INTERVAL '5' MINUTE after the pattern.");
      }
    } catch (const Error& error) {
      throw error.At(written_.pattern_offset);
    }
    if (!written_.within) return;
    try {
      if (!IsOrderedByTime(node_, *rows_)) throw NeedsOrderOfTime("WITHIN");
      node_.within = BindWithin(*written_.within, rows_->columns[node_.ordering.order[0].column], query_.Context());
    } catch (const Error& error) {
      throw error.At(written_.within->offset);
    }
  }

  void BindConditions(MatchScope& scope) {
    node_.conditions.resize(written_.variables.size());
    for (const auto& [name, condition] : written_.definitions) {
      const Variables& set = scope.FindSet(name);
      const size_t variable = std::ranges::find(set, true) - set.begin();
      if (!name.Matches(written_.variables[variable].text)) {
        throw Error(sqlstate::kBadDefinition, "\"{}\" is a SUBSET, which cannot be defined", name.text).At(name.offset);
      }
      if (node_.conditions[variable].expr) {
        throw Error(sqlstate::kDuplicateAlias, "pattern variable \"{}\" is defined twice", name.text).At(name.offset);
      }
      node_.conditions[variable] = scope.BindCondition(condition, variable);
    }
    for (MatchExpr& condition : node_.conditions) {
      if (!condition.expr) condition.expr = MakeBoolean(true);
    }
  }

  // The keys are the node's first columns. All else reads values of the scope.
  MapNode BindResult(MatchScope& scope) {
    MapNode result;
    ColumnList shown;
    const auto show = [&](ExprPtr value, std::string name) {
      result.outputs.push_back(std::move(value));
      result.names.push_back(std::move(name));
    };
    const auto show_column = [&](size_t column) {
      if (column >= input_.items.size() || std::ranges::count(shown, column) > 0) return;
      shown.push_back(column);
      show(scope.CurrentRow(column), input_.items[column].name);
    };
    if (IsOrderedByTime(node_, *rows_))
      time_ = scope.Add({MatchValue::Kind::kMatchTime, {"MATCH_ROWTIME()", TimeType()}});
    for (const ast::Expr& key : written_.partition_by) {
      shown.push_back(node_.ordering.partition[shown.size()]);
      show(MakeColumnRef(shown.size() - 1, rows_->columns[shown.back()].type), DefaultColumnName(key, input_));
    }
    for (const SortKey& key : node_.ordering.order) {
      if (node_.GivesAllRows() && !written_.order_by.empty()) show_column(key.column);
    }
    for (const auto& [expr, alias] : written_.measures) {
      show(OnlyIfMatched(scope.BindMeasure(expr), scope), alias ? alias->text : DefaultColumnName(expr, input_));
    }
    for (const size_t column : node_.GivesAllRows() ? input_.Star({}) : ColumnList()) {
      show_column(input_.Reference(column)->column);
    }
    if (result.outputs.empty()) {
      throw Error(sqlstate::kBadDefinition, "this MATCH_RECOGNIZE gives no columns")
          .WithHint("Add MEASURES, PARTITION BY or ALL ROWS PER MATCH.");
    }
    return result;
  }

  ExprPtr OnlyIfMatched(const ExprPtr& measure, MatchScope& scope) const {
    if (node_.rows != RowsPerMatch::kAllWithUnmatched) return measure;
    const ExprPtr matched = scope.Add({MatchValue::Kind::kMatched, {"matched", TypeId::kBoolean}});
    return MakeCase(matched, measure, MakeNull(measure->type));
  }

  const ast::MatchTable& written_;
  Scope input_;
  PlanPtr rows_;
  QueryBinder& query_;
  MatchNode node_;
  ExprPtr time_;
};

}  // namespace

BoundTable BindMatch(const ast::MatchTable& match, BoundTable input, QueryBinder& query) {
  const bool may_retract = !input.plan->append_only;
  BoundTable result = MatchBinder(match, std::move(input), query).Bind();
  // Planning refuses rows that can be taken back. A view of an endless stream is not to wait for its first use for
  // that.
  if (query.Outer() == nullptr && may_retract) Optimize(AsSnapshot(result.plan), Emit::kFinalRows);
  return result;
}

}  // namespace tailrace
