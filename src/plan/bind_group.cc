// GROUP BY. Grouping sets are a union of aggregates over the same rows.

#include <algorithm>

#include "plan/query_binder.h"
#include "plan/subqueries.h"

namespace tailrace {
namespace {

size_t Find(std::span<const ExprPtr> all, const Expr& expr) {
  return std::ranges::find_if(all, [&](const ExprPtr& one) { return SameExpr(*one, expr); }) - all.begin();
}

size_t Intern(Exprs& all, const ExprPtr& expr) {
  const size_t index = Find(all, *expr);
  if (index == all.size()) all.push_back(expr);
  return index;
}

// Its result has the keys, and then a column for each aggregate and each GROUPING(...).
class GroupPlanner {
 public:
  GroupPlanner(const Scope& scope, const Exprs& keys, std::span<const ColumnList> sets) : scope_(scope) {
    ColumnList numbers;
    for (const ExprPtr& key : keys) numbers.push_back(Intern(keys_, key));
    for (const ColumnList& written : sets) {
      ColumnList& set = sets_.emplace_back();
      for (const size_t key : written) set.push_back(numbers[key]);
      std::ranges::sort(set);
      set.erase(std::unique(set.begin(), set.end()), set.end());
    }
  }

  PlanPtr Build(PlanPtr rows, std::span<const LateExpr> exprs) {
    for (const LateExpr& late : exprs) OverGroups(late);  // This finds all the keys, on which the numbering depends.
    for (const LateExpr& late : exprs) *late.expr = OverGroups(late);

    MapNode inputs{.outputs = keys_};
    std::vector<AggregateCall> calls;
    for (const ExprPtr& result : results_) {
      if (!result->detail) continue;
      AggregateCall& call = calls.emplace_back(*static_cast<const AggregateCall*>(result->detail.get()));
      if (call.argument) call.argument = Intern(inputs.outputs, result->args[*call.argument]);
      if (call.filter) call.filter = Intern(inputs.outputs, result->args[*call.filter]);
    }
    std::vector<LateExpr> computed;
    const std::vector<std::string> names = NamesOf(rows->columns);
    for (ExprPtr& input : inputs.outputs) {
      inputs.names.push_back(input->nodes <= 20 ? ExprText(*input, names) : fmt::format("#{}", computed.size()));
      computed.push_back({&input, 0});
    }
    rows = PlanTableFunctions(rows, computed);
    rows = MapWithSubqueries(std::move(inputs), rows);

    Plans branches;
    for (const ColumnList& set : sets_) branches.push_back(Branch(rows, set, calls));
    return branches.size() == 1 ? branches[0] : MakePlan(UnionNode(), std::move(branches));
  }

 private:
  ExprPtr OverGroups(const LateExpr& late) {
    return Rewrite(*late.expr, [&](const ExprPtr& node) -> ExprPtr {
      if (node->IsConstant() && sets_.size() == 1) return node;
      if (const size_t key = Find(keys_, *node); key < keys_.size() && (!node->IsConstant() || node == *late.expr)) {
        return MakeColumnRef(key, node->type);
      }
      if (node->kind == Expr::Kind::kAggregate) {
        if (!node->detail) CheckGrouping(*node, late.offset);
        return MakeColumnRef(keys_.size() + Intern(results_, node), node->type);
      }
      if (!node->IsColumn()) return nullptr;
      const Scope::Item& item = scope_.items[node->column];
      if (!IsSettled(item.table)) {
        throw Error(sqlstate::kGrouping,
                    "column \"{}\" must appear in the GROUP BY clause or be used in an aggregate function", item.name)
            .At(late.offset);
      }
      for (ColumnList& set : sets_) set.push_back(keys_.size());
      return MakeColumnRef(Intern(keys_, node), node->type);
    });
  }

  // Whether every set has the table's key, so that its other columns may as well be keys.
  bool IsSettled(const std::string& table) const {
    bool has_key = false;
    for (size_t i = 0; i < scope_.items.size(); ++i) {
      if (scope_.items[i].table != table || !scope_.items[i].in_key) continue;
      const size_t key = Find(keys_, *scope_.Reference(i));
      has_key = std::ranges::all_of(sets_, [&](const ColumnList& set) { return std::ranges::binary_search(set, key); });
      if (!has_key) break;
    }
    return has_key;
  }

  void CheckGrouping(const Expr& call, size_t offset) const {
    if (std::ranges::all_of(call.args, [&](const ExprPtr& arg) { return Find(keys_, *arg) < keys_.size(); })) return;
    throw Error(sqlstate::kGrouping, "arguments to GROUPING must be grouping expressions of the associated query level")
        .At(offset);
  }

  ExprPtr GroupingBits(const Expr& call, const ColumnList& set) const {
    int64_t bits = 0;
    for (const ExprPtr& arg : call.args) bits = bits * 2 + (std::ranges::binary_search(set, Find(keys_, *arg)) ? 0 : 1);
    return MakeConstant(Column::Of(TypeId::kInteger, bits));
  }

  PlanPtr Branch(const PlanPtr& rows, const ColumnList& set, const std::vector<AggregateCall>& calls) const {
    ColumnList columns = set;
    for (size_t i = 0; i < rows->columns.size(); ++i) {
      if (!std::ranges::binary_search(set, i)) columns.push_back(i);
    }
    const auto place_of = [&](size_t column) {
      return static_cast<size_t>(std::ranges::find(columns, column) - columns.begin());
    };
    PlanNode node = AggregateNode{set.size(), calls};
    for (size_t* column : ColumnReferences(node)) *column = place_of(*column);
    const PlanPtr groups = MakePlan(std::move(node), Project(rows, columns));

    MapNode map;
    for (size_t key = 0; key < keys_.size(); ++key) {
      const size_t place = place_of(key);
      map.outputs.push_back(place < set.size() ? MakeColumnRef(place, keys_[key]->type) : MakeNull(keys_[key]->type));
      map.names.push_back(rows->columns[key].name);
    }
    size_t next_call = set.size();
    for (const ExprPtr& result : results_) {
      map.names.push_back(result->detail ? groups->columns[next_call].name : "grouping");
      map.outputs.push_back(result->detail ? MakeColumnRef(next_call++, result->type) : GroupingBits(*result, set));
    }
    return MakePlan(std::move(map), groups);
  }

  const Scope& scope_;
  Exprs keys_;
  std::vector<ColumnList> sets_;  // Each ascends.
  Exprs results_;
};

}  // namespace

PlanPtr PlanGroups(PlanPtr rows, const Scope& scope, const Exprs& keys, std::span<const ColumnList> sets,
                   std::span<const LateExpr> exprs) {
  return GroupPlanner(scope, keys, sets).Build(std::move(rows), exprs);
}

}  // namespace tailrace
