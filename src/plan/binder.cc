#include "plan/binder.h"

#include <algorithm>

#include "base/overloaded.h"
#include "functions/cast.h"

namespace tailrace {
namespace {

PlanPtr KeepLeading(const PlanPtr& plan, size_t count) {
  if (plan->columns.size() == count) return plan;
  MapNode map = IdentityMap(plan->columns);
  map.outputs.resize(count);
  map.names.resize(count);
  return MakePlan(std::move(map), plan);
}

void CheckWidth(size_t found, const Schema& targets) {
  if (found == targets.size()) return;
  throw Error(sqlstate::kSyntax, "INSERT has more {} than {}",
              found > targets.size() ? "expressions" : "target columns",
              found > targets.size() ? "target columns" : "expressions");
}

ExprPtr CastToTarget(const ExprPtr& value, const Field& target, const TimeZone& zone) {
  try {
    return MakeCast(value, target.type, zone);
  } catch (const Error& error) {
    if (error.state != sqlstate::kCannotCast) throw;
    throw Error(sqlstate::kTypeMismatch, "column \"{}\" is of type {} but expression is of type {}", target.name,
                target.type.Name(), value->type.Name());
  }
}

class QueryBinder {
 public:
  explicit QueryBinder(BindContext& context) : context_(context) {}

  PlanPtr Bind(const ast::Query& query, const Schema* targets = nullptr) {
    const size_t outer_tables = common_tables_.size();
    for (const ast::CommonTable& table : query.with) {
      PlanPtr plan = Rename(Bind(*table.query), table.columns);
      common_tables_.emplace_back(table.name.text, std::move(plan));
    }
    if (std::holds_alternative<ast::SetOperation>(query.body))
      throw Error(sqlstate::kNotSupported, "a set operation is not supported yet");
    const auto* select = std::get_if<ast::Select>(&query.body);
    const BoundTable from =
        select != nullptr ? BindFrom(*select) : BindValues(std::get<ast::Values>(query.body), targets);
    common_tables_.resize(outer_tables);
    return OrderAndLimit(BindSelect(select != nullptr ? *select : SelectAll(), query, from, context_.Zone()), query);
  }

 private:
  static const ast::Select& SelectAll() {
    static const ast::Select kAll{.items = {{{.kind = ast::Expr::Kind::kStar}}}};
    return kAll;
  }

  BoundTable BindFrom(const ast::Select& select) {
    if (select.from) return BindTable(*select.from);
    return {MakePlan(ValuesNode{{}, {.rows = 1}}), {}};
  }

  BoundTable BindTable(const ast::TableRef& table) {
    try {
      const auto with_scope = [](const PlanPtr& plan, const std::string& name) {
        return BoundTable{plan, Scope::Of(plan->columns, name)};
      };
      const Overloaded bind{
          [&](const ast::NamedTable& named) { return with_scope(Resolve(named), named.name.text); },
          [&](const ast::FileTable& file) { return with_scope(context_.Resolve(file), ""); },
          [&](const ast::QueryPtr& query) { return with_scope(Bind(*query), ""); },
          [&](const ast::WindowTable& window) { return BindWindow(window, BindTable(*window.input), context_); },
          [](const auto&) -> BoundTable { throw Error(sqlstate::kNotSupported, "this table is not supported yet"); }};
      BoundTable bound = std::visit(bind, table.source);
      if (table.alias) bound.scope.table = table.alias->text;
      bound.plan = Rename(bound.plan, table.column_aliases);
      for (size_t i = 0; i < table.column_aliases.size(); ++i) bound.scope.items[i].name = table.column_aliases[i].text;
      return bound;
    } catch (Error& error) {
      error.offset = error.offset.value_or(table.offset);
      throw;
    }
  }

  PlanPtr Resolve(const ast::NamedTable& table) {
    for (auto common = common_tables_.rbegin(); common != common_tables_.rend() && !table.schema; ++common) {
      if (table.name.Matches(common->first)) return common->second;
    }
    return context_.Resolve(table);
  }

  BoundTable BindValues(const ast::Values& values, const Schema* targets) {
    const size_t width = values.rows[0].size();
    for (const std::vector<ast::Expr>& row : values.rows) {
      if (row.size() == width) continue;
      throw Error(sqlstate::kSyntax, "VALUES lists must all be the same length").At(row[0].offset);
    }
    if (targets != nullptr) CheckWidth(width, *targets);
    ValuesNode node{.rows = {.rows = values.rows.size()}};
    for (size_t i = 0; i < width; ++i) {
      const Column& column = node.rows.columns.emplace_back(BindValuesColumn(values, i, targets));
      node.schema.push_back({fmt::format("column{}", i + 1), column.GetType()});
    }
    const PlanPtr plan = MakePlan(std::move(node));
    return {plan, Scope::Of(plan->columns)};
  }

  Column BindValuesColumn(const ast::Values& values, size_t index, const Schema* targets) {
    const Scope no_columns;
    ExprBinder binder(no_columns, context_.Zone(), "VALUES");
    std::vector<ExprPtr> cells;
    cells.reserve(values.rows.size());
    for (const std::vector<ast::Expr>& row : values.rows) cells.push_back(binder.Bind(row[index]));
    size_t row = 0;
    try {
      const Type type = targets != nullptr ? (*targets)[index].type : Unify(cells, "VALUES", context_.Zone());
      std::vector<Column> constants;
      for (; row < cells.size(); ++row) {
        const ExprPtr cell = targets != nullptr ? CastToTarget(cells[row], (*targets)[index], context_.Zone())
                                                : MakeCast(cells[row], type, context_.Zone());
        constants.push_back(EvaluateConstant(*cell, context_.Now()));
      }
      return Column::Concat(constants).Detach();
    } catch (const Error& error) {
      throw error.At(values.rows[row][index].offset);
    }
  }

  std::optional<int64_t> BindCount(const std::optional<ast::Expr>& expr, std::string_view clause) {
    if (!expr || expr->kind == ast::Expr::Kind::kNull) return std::nullopt;
    const auto count = BindConstant(*expr, TypeId::kBigInt, clause, context_.Zone(), context_.Now()).Get<int64_t>(0);
    if (count < 0) throw Error(sqlstate::kBadParameter, "{} must not be negative", clause).At(expr->offset);
    return count;
  }

  PlanPtr OrderAndLimit(const BoundSelect& select, const ast::Query& query) {
    const LimitNode limit{BindCount(query.skip, "OFFSET").value_or(0), BindCount(query.limit, "LIMIT")};
    PlanPtr plan = select.plan;
    if (!select.order.empty()) {
      SortNode sort{select.order};
      if (limit.count && *limit.count <= INT64_MAX - limit.skip) sort.needed = limit.skip + *limit.count;
      plan = MakePlan(std::move(sort), plan);
    }
    if (limit.skip > 0 || limit.count) plan = MakePlan(limit, plan);
    return KeepLeading(plan, select.visible);
  }

  BindContext& context_;
  std::vector<std::pair<std::string, PlanPtr>> common_tables_;
};

}  // namespace

PlanPtr BindQuery(const ast::Query& query, BindContext& context, const Schema* targets) {
  PlanPtr plan = QueryBinder(context).Bind(query, targets);
  if (targets == nullptr) return plan;
  CheckWidth(plan->columns.size(), *targets);
  MapNode casts = IdentityMap(plan->columns);
  for (size_t i = 0; i < targets->size(); ++i) {
    casts.outputs[i] = CastToTarget(casts.outputs[i], (*targets)[i], context.Zone());
  }
  return MakePlan(std::move(casts), plan);
}

PlanPtr Rename(const PlanPtr& plan, std::span<const ast::Name> names) {
  if (names.empty()) return plan;
  if (names.size() > plan->columns.size()) {
    throw Error(sqlstate::kBadColumnReference, "there are {} columns, but {} names for them", plan->columns.size(),
                names.size())
        .At(names[plan->columns.size()].offset);
  }
  MapNode map = IdentityMap(plan->columns);
  for (size_t i = 0; i < names.size(); ++i) map.names[i] = names[i].text;
  return MakePlan(std::move(map), plan);
}

}  // namespace tailrace
