// The clauses of a SELECT are all bound over the columns of its FROM. Then come, in the order of SQL: WHERE, grouping,
// HAVING, window functions, QUALIFY, table functions, the select list and DISTINCT.

#include <algorithm>

#include "data/number_text.h"
#include "functions/cast.h"
#include "plan/bind_parameter.h"
#include "plan/late_rows.h"
#include "plan/query_binder.h"
#include "plan/subqueries.h"

namespace tailrace {
namespace {

using Syntax = ast::Expr::Kind;

class SelectBinder {
 public:
  SelectBinder(const ast::Select& select, const BoundTable& from, QueryBinder& binder)
      : select_(select), from_(from), binder_(binder) {}

  BoundQuery Bind(const ast::Query& query) {
    PlanPtr plan = from_.plan;
    if (select_.where) {
      plan = FilterWithSubqueries(plan,
                                  ExprBinder(from_.scope, binder_, "WHERE").BindAs(*select_.where, TypeId::kBoolean));
    }
    CheckWindowNames(select_.windows);
    for (const ast::SelectItem& item : select_.items) BindItem(item);
    result_.visible = list_.outputs.size();
    if (select_.having) having_ = Binder("HAVING", {.aggregates = true}).BindAs(*select_.having, TypeId::kBoolean);
    if (select_.qualify) {
      const ExprBinder::Allowed allowed{.aggregates = true, .windows = &select_.windows, .aliases = &list_};
      qualify_ = Binder("QUALIFY", allowed).BindAs(*select_.qualify, TypeId::kBoolean);
    }
    for (const ast::OrderItem& item : query.order_by) {
      result_.order.push_back(
          {BindKey(item.expr, "ORDER BY"), item.descending, item.nulls_first.value_or(item.descending)});
    }
    ColumnList distinct_on;
    for (const ast::Expr& key : select_.distinct_on) distinct_on.push_back(BindKey(key, "DISTINCT ON"));

    plan = FilterWithSubqueries(Group(plan), having_);
    having_ = nullptr;
    plan = PlanOver(plan, LateExprs());
    plan = FilterWithSubqueries(plan, std::exchange(qualify_, nullptr));
    plan = PlanTableFunctions(plan, LateExprs());
    const bool picks_rows = query.limit || query.skip || !distinct_on.empty();
    const std::optional<size_t> time = picks_rows && !select_.distinct ? KeepEventTime(*plan) : std::nullopt;
    plan = MapWithSubqueries(std::move(list_), plan);
    if (select_.distinct) plan = MakePlan(AggregateNode{result_.visible}, plan);
    if (!distinct_on.empty()) plan = FirstOfEach(plan, std::move(distinct_on));
    if (!result_.order.empty()) BreakTies(*plan, time);
    result_.plan = plan;
    return std::move(result_);
  }

 private:
  ExprBinder Binder(std::string_view clause, ExprBinder::Allowed allowed) {
    return {from_.scope, binder_, clause, allowed};
  }
  ExprBinder ListBinder(std::string_view clause) {
    return Binder(clause, {.aggregates = true, .table_functions = true, .windows = &select_.windows});
  }

  size_t AddOutput(const ExprPtr& expr, std::string name, size_t offset) {
    const bool is_literal = expr->type.id == TypeId::kUnknown;
    result_.literals.push_back(is_literal ? expr : nullptr);
    // A parameter stays without a type, which it may yet get from a target or from the other side of a UNION.
    list_.outputs.push_back(is_literal ? MakeCast(WithoutSettling(expr), TypeId::kText, {}) : expr);
    list_.names.push_back(std::move(name));
    offsets_.push_back(offset);
    return list_.outputs.size() - 1;
  }

  void BindItem(const ast::SelectItem& item) {
    const ast::Expr& expr = item.expr;
    if (expr.kind != Syntax::kStar) {
      const ExprPtr bound = ListBinder("SELECT").Bind(expr);
      AddOutput(bound, item.alias ? item.alias->text : DefaultColumnName(expr, from_.scope), expr.offset);
      return;
    }
    if (from_.scope.items.empty()) throw Error(sqlstate::kSyntax, "SELECT * needs a FROM clause").At(expr.offset);
    for (const size_t i : from_.scope.Star(expr.qualifier))
      AddOutput(from_.scope.Reference(i), from_.scope.items[i].name, expr.offset);
  }

  // The select-list item that `expr` names by position or by alias.
  std::optional<size_t> FindItem(const ast::Expr& expr, std::string_view clause) const {
    if (expr.kind == Syntax::kNumber || expr.kind == Syntax::kString) {
      const std::optional<int64_t> position = expr.kind == Syntax::kNumber ? ParseInteger(expr.text) : std::nullopt;
      if (!position) throw Error(sqlstate::kSyntax, "non-integer constant in {}", clause).At(expr.offset);
      if (*position >= 1 && static_cast<size_t>(*position) <= result_.visible) return *position - 1;
      throw Error(sqlstate::kBadColumnReference, "{} position {} is not in select list", clause, *position)
          .At(expr.offset);
    }
    std::optional<size_t> found;
    for (size_t i = 0; i < result_.visible && expr.kind == Syntax::kColumn && !expr.qualifier; ++i) {
      if (!expr.name.Matches(list_.names[i])) continue;
      if (found && !SameExpr(*list_.outputs[*found], *list_.outputs[i])) {
        throw Error(sqlstate::kAmbiguousColumn, "{} \"{}\" is ambiguous", clause, expr.name.text).At(expr.offset);
      }
      found = i;
    }
    return found;
  }

  std::optional<size_t> FindOutput(const Expr& expr) const {
    const auto found =
        std::ranges::find_if(list_.outputs, [&](const ExprPtr& output) { return SameExpr(*output, expr); });
    return found == list_.outputs.end() ? std::nullopt : std::optional<size_t>(found - list_.outputs.begin());
  }

  size_t BindKey(const ast::Expr& expr, std::string_view clause) {
    const std::optional<size_t> item = FindItem(expr, clause);
    const ExprPtr key = item ? list_.outputs[*item] : ListBinder(clause).BindValue(expr);
    if (const std::optional<size_t> output = key->is_volatile ? item : FindOutput(*key)) return *output;
    if (select_.distinct) {
      throw Error(sqlstate::kBadColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
          .At(expr.offset);
    }
    return AddOutput(key, DefaultColumnName(expr, from_.scope), expr.offset);
  }

  ExprPtr BindGroupKey(const ast::Expr& expr) {
    const bool is_input = expr.kind == Syntax::kColumn && from_.scope.TryFind(expr.name, expr.qualifier);
    const std::optional<size_t> item = is_input ? std::nullopt : FindItem(expr, "GROUP BY");
    ExprPtr key = item ? list_.outputs[*item] : Binder("GROUP BY", {.table_functions = true}).BindValue(expr);
    if (Contains(*key, Expr::Kind::kAggregate)) {
      throw Error(sqlstate::kGrouping, "aggregate functions are not allowed in GROUP BY").At(expr.offset);
    }
    if (Contains(*key, Expr::Kind::kOver)) {
      throw Error(sqlstate::kWindowing, "window functions are not allowed in GROUP BY").At(expr.offset);
    }
    return key;
  }

  std::vector<LateExpr> LateExprs() {
    std::vector<LateExpr> all;
    for (size_t i = 0; i < offsets_.size(); ++i) all.push_back({&list_.outputs[i], offsets_[i]});
    if (having_) all.push_back({&having_, select_.having->offset});
    if (qualify_) all.push_back({&qualify_, select_.qualify->offset});
    return all;
  }

  PlanPtr Group(const PlanPtr& rows) {
    const std::vector<LateExpr> exprs = LateExprs();
    const auto aggregates = [](const LateExpr& late) { return Contains(**late.expr, Expr::Kind::kAggregate); };
    if (select_.group_by.empty() && select_.grouping_sets.empty() && !having_ &&
        std::ranges::none_of(exprs, aggregates))
      return rows;
    Exprs keys;
    for (const ast::Expr& key : select_.group_by) keys.push_back(BindGroupKey(key));
    const ColumnList all_keys = ColumnRange(0, keys.size());
    const std::span<const ColumnList> sets = select_.grouping_sets;
    return PlanGroups(rows, from_.scope, keys, sets.empty() ? std::span(&all_keys, 1) : sets, exprs);
  }

  // Where it decides which of a stream's rows are kept.
  std::optional<size_t> KeepEventTime(const Plan& rows) {
    const auto time = std::ranges::find_if(rows.columns, [](const PlanColumn& column) { return column.time.advances; });
    if (rows.sequence != Sequence::kOfInput || time == rows.columns.end()) return std::nullopt;
    if (result_.order.empty() && select_.distinct_on.empty()) return std::nullopt;
    const ExprPtr column = MakeColumnRef(time - rows.columns.begin(), time->type);
    const std::optional<size_t> output = FindOutput(*column);
    return output ? output : AddOutput(column, time->name, 0);
  }

  // A stream's rows go by event time and then by position, since a sort keeps the order of ties; others go by value.
  void BreakTies(const Plan& rows, std::optional<size_t> time) {
    ColumnList ties = rows.sequence == Sequence::kOfInput ? ColumnList() : ColumnRange(0, result_.visible);
    if (time) ties.push_back(*time);
    for (const size_t column : ties) {
      if (std::ranges::find(result_.order, column, &SortKey::column) == result_.order.end())
        result_.order.push_back({column});
    }
  }

  PlanPtr FirstOfEach(const PlanPtr& rows, ColumnList keys) const {
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    TopNode top{.ordering = {keys}, .count = 1};
    for (const SortKey& key : result_.order) {
      if (std::erase(keys, key.column) > 0 || std::ranges::binary_search(top.ordering.partition, key.column)) continue;
      if (!keys.empty()) {
        throw Error(sqlstate::kBadColumnReference,
                    "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
            .At(select_.distinct_on[0].offset);
      }
      top.ordering.order.push_back(key);
    }
    return OnTime(MakePlan(std::move(top), rows));
  }

  const ast::Select& select_;
  const BoundTable& from_;
  QueryBinder& binder_;
  MapNode list_;
  std::vector<size_t> offsets_;  // Of each output of the list.
  ExprPtr having_;
  ExprPtr qualify_;
  BoundQuery result_;
};

}  // namespace

// The calls at one depth of nesting run side by side, as in PostgreSQL.
PlanPtr PlanTableFunctions(PlanPtr rows, std::span<const LateExpr> exprs) {
  const auto has_call = [](const ExprPtr& expr) { return Contains(*expr, Expr::Kind::kTableFunction); };
  while (std::ranges::any_of(exprs, [&](const LateExpr& late) { return has_call(*late.expr); })) {
    Exprs innermost;
    const auto number_of = [&](const Expr& call) {
      return static_cast<size_t>(
          std::ranges::find_if(innermost, [&](const ExprPtr& one) { return SameExpr(*one, call); }) -
          innermost.begin());
    };
    ExpandNode expand;
    for (const LateExpr& late : exprs) {
      Rewrite(*late.expr, [&](const ExprPtr& node) -> ExprPtr {
        if (node->kind != Expr::Kind::kTableFunction || std::ranges::any_of(node->args, has_call)) return nullptr;
        if (number_of(*node) < innermost.size()) return node;
        TableCall& call = expand.calls.emplace_back(*static_cast<const TableCall*>(node->detail.get()));
        for (size_t i = 0; i < call.args.size(); ++i) call.args[i] = LowerSubqueries(rows, node->args[i]);
        return innermost.emplace_back(node);
      });
    }
    for (const LateExpr& late : exprs) {
      *late.expr = Rewrite(*late.expr, [&](const ExprPtr& node) {
        const size_t number = number_of(*node);
        return number < innermost.size() ? MakeColumnRef(rows->columns.size() + number, node->type) : nullptr;
      });
    }
    rows = MakePlan(std::move(expand), rows);
  }
  return rows;
}

BoundQuery BindSelect(const ast::Select& select, const ast::Query& query, const BoundTable& from, QueryBinder& binder) {
  // On the heap, since a frame of each level of subqueries has one.
  return std::make_unique<SelectBinder>(select, from, binder)->Bind(query);
}

}  // namespace tailrace
