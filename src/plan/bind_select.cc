#include <algorithm>

#include "data/number_text.h"
#include "plan/binder.h"

namespace tailrace {
namespace {

using Kind = ast::Expr::Kind;

// Adds an output unless the map has it already, and gives its number.
size_t Intern(MapNode& map, const ExprPtr& expr, std::span<const std::string> input_names) {
  const auto same = [&](const ExprPtr& output) { return SameExpr(*output, *expr); };
  const size_t index = std::ranges::find_if(map.outputs, same) - map.outputs.begin();
  if (index < map.outputs.size()) return index;
  map.outputs.push_back(expr);
  map.names.push_back(expr->nodes <= 20 ? ExprText(*expr, input_names) : fmt::format("#{}", index));
  return index;
}

class SelectBinder {
 public:
  SelectBinder(const ast::Select& select, const BoundTable& from, TimeZone zone)
      : select_(select), from_(from), zone_(zone), input_names_(NamesOf(SchemaOf(from.plan->columns))) {}

  BoundSelect Bind(const ast::Query& query) {
    ExprPtr where;
    if (select_.where) where = ExprBinder(from_.scope, zone_, "WHERE").BindAs(*select_.where, TypeId::kBoolean);
    for (const ast::SelectItem& item : select_.items) BindItem(item);
    const size_t visible = list_.outputs.size();
    if (select_.having) list_.filter = Binder("HAVING").BindAs(*select_.having, TypeId::kBoolean);
    std::vector<SortKey> order;
    for (const ast::OrderItem& item : query.order_by) {
      order.push_back({BindOrderKey(item.expr, visible), item.descending, item.nulls_first.value_or(item.descending)});
    }

    const bool grouped = !select_.group_by.empty() || select_.having || !aggregates_.empty();
    if (!order.empty()) BreakTies(order, visible, grouped, query.limit || query.skip);
    PlanPtr plan = from_.plan;
    if (grouped) {
      plan = Group(where, visible);
    } else {
      list_.filter = where;
    }
    plan = MakePlan(std::move(list_), plan);
    if (select_.distinct) plan = MakePlan(AggregateNode{visible}, plan);
    return {plan, visible, order};
  }

 private:
  ExprBinder Binder(std::string_view clause) { return {from_.scope, zone_, clause, &aggregates_}; }

  void AddOutput(ExprPtr expr, std::string name, size_t offset) {
    list_.outputs.push_back(std::move(expr));
    list_.names.push_back(std::move(name));
    offsets_.push_back(offset);
  }

  void BindItem(const ast::SelectItem& item) {
    const ast::Expr& expr = item.expr;
    if (expr.kind != Kind::kStar) {
      ExprPtr bound = Binder("SELECT").BindValue(expr);
      return AddOutput(bound, item.alias ? item.alias->text : DefaultColumnName(expr, from_.scope), expr.offset);
    }
    if (from_.scope.items.empty()) throw Error(sqlstate::kSyntax, "SELECT * needs a FROM clause").At(expr.offset);
    from_.scope.CheckQualifier(expr.qualifier);
    for (size_t i = 0; i < from_.scope.items.size(); ++i) {
      const Scope::Item& column = from_.scope.items[i];
      if (!column.hidden) AddOutput(MakeColumnRef(i, column.type), column.name, expr.offset);
    }
  }

  // The select-list item that `expr` names by position or by alias.
  std::optional<size_t> FindItem(const ast::Expr& expr, size_t visible, std::string_view clause) const {
    if (expr.kind == Kind::kNumber || expr.kind == Kind::kString) {
      const std::optional<int64_t> position = expr.kind == Kind::kNumber ? ParseInteger(expr.text) : std::nullopt;
      if (!position) throw Error(sqlstate::kSyntax, "non-integer constant in {}", clause).At(expr.offset);
      if (*position >= 1 && static_cast<size_t>(*position) <= visible) return *position - 1;
      throw Error(sqlstate::kBadColumnReference, "{} position {} is not in select list", clause, *position)
          .At(expr.offset);
    }
    std::optional<size_t> found;
    for (size_t i = 0; i < visible && expr.kind == Kind::kColumn && !expr.qualifier; ++i) {
      if (!expr.name.Matches(list_.names[i])) continue;
      if (found && !SameExpr(*list_.outputs[*found], *list_.outputs[i])) {
        throw Error(sqlstate::kAmbiguousColumn, "{} \"{}\" is ambiguous", clause, expr.name.text).At(expr.offset);
      }
      found = i;
    }
    return found;
  }

  size_t BindOrderKey(const ast::Expr& expr, size_t visible) {
    if (const std::optional<size_t> item = FindItem(expr, visible, "ORDER BY")) return *item;
    const ExprPtr key = Binder("ORDER BY").BindValue(expr);
    for (size_t i = 0; i < list_.outputs.size(); ++i) {
      if (SameExpr(*list_.outputs[i], *key)) return i;
    }
    if (select_.distinct) {
      throw Error(sqlstate::kBadColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
          .At(expr.offset);
    }
    AddOutput(key, DefaultColumnName(expr, from_.scope), expr.offset);
    return list_.outputs.size() - 1;
  }

  // A stream's rows go by event time, where that decides which ones are kept, and then by position; others by value.
  void BreakTies(std::vector<SortKey>& order, size_t visible, bool grouped, bool limited) {
    if (grouped || select_.distinct || from_.plan->sequence != Sequence::kOfInput) {
      for (size_t i = 0; i < visible; ++i) {
        if (std::ranges::find(order, i, &SortKey::column) == order.end()) order.push_back({i});
      }
      return;
    }
    const PlanColumns& input = from_.plan->columns;
    const auto time = std::ranges::find_if(input, [](const PlanColumn& c) { return c.time.advances; });
    if (!limited || time == input.end()) return;
    order.push_back({Intern(list_, MakeColumnRef(time - input.begin(), time->type), input_names_)});
  }

  ExprPtr BindGroupKey(const ast::Expr& expr, size_t visible) {
    const bool is_input = expr.kind == Kind::kColumn && from_.scope.TryFind(expr.name);
    const std::optional<size_t> item = is_input ? std::nullopt : FindItem(expr, visible, "GROUP BY");
    if (!item) return ExprBinder(from_.scope, zone_, "GROUP BY").BindValue(expr);
    if (AnyNode(*list_.outputs[*item],
                [&](const Expr& e) { return e.IsColumn() && e.column >= input_names_.size(); })) {
      throw Error(sqlstate::kGrouping, "aggregate functions are not allowed in GROUP BY").At(expr.offset);
    }
    return list_.outputs[*item];
  }

  // Gives the aggregate, and rewrites the select list to read from it.
  PlanPtr Group(const ExprPtr& where, size_t visible) {
    MapNode inputs{where};
    for (const ast::Expr& key : select_.group_by) Intern(inputs, BindGroupKey(key, visible), input_names_);
    const std::vector<ExprPtr> keys = inputs.outputs;
    AggregateNode node{keys.size()};
    for (const BoundAggregate& aggregate : aggregates_) {
      AggregateCall& call = node.calls.emplace_back(aggregate.call);
      if (aggregate.argument) call.argument = Intern(inputs, aggregate.argument, input_names_);
      if (aggregate.filter) call.filter = Intern(inputs, aggregate.filter, input_names_);
    }
    for (size_t i = 0; i < list_.outputs.size(); ++i)
      list_.outputs[i] = OverGroups(list_.outputs[i], keys, offsets_[i]);
    if (select_.having) list_.filter = OverGroups(list_.filter, keys, select_.having->offset);
    return MakePlan(std::move(node), MakePlan(std::move(inputs), from_.plan));
  }

  ExprPtr OverGroups(const ExprPtr& expr, std::span<const ExprPtr> keys, size_t offset) const {
    return Rewrite(expr, [&](const ExprPtr& node) -> ExprPtr {
      for (size_t i = 0; i < keys.size() && !node->IsConstant(); ++i) {
        if (SameExpr(*keys[i], *node)) return MakeColumnRef(i, node->type);
      }
      if (!node->IsColumn()) return nullptr;
      const size_t width = input_names_.size();
      if (node->column >= width) return MakeColumnRef(keys.size() + node->column - width, node->type);
      throw Error(sqlstate::kGrouping,
                  "column \"{}\" must appear in the GROUP BY clause or be used in an aggregate function",
                  input_names_[node->column])
          .At(offset);
    });
  }

  const ast::Select& select_;
  const BoundTable& from_;
  TimeZone zone_;
  std::vector<std::string> input_names_;
  MapNode list_;
  std::vector<size_t> offsets_;  // Of each output of the list.
  std::vector<BoundAggregate> aggregates_;
};

}  // namespace

BoundSelect BindSelect(const ast::Select& select, const ast::Query& query, const BoundTable& from, TimeZone zone) {
  return SelectBinder(select, from, zone).Bind(query);
}

}  // namespace tailrace
