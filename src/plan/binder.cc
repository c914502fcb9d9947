#include "plan/binder.h"

#include <algorithm>

#include "functions/cast.h"
#include "functions/evaluator.h"
#include "plan/bind_parameter.h"
#include "plan/query_binder.h"
#include "plan/recursion_rules.h"
#include "plan/subqueries.h"
#include "plan/system_types.h"

namespace tailrace {
namespace {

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

bool IsKnownNow(const ExprPtr& cell) { return !cell->is_volatile && !AnyNode(*cell, &Expr::IsPlaceholder); }

// Rows with subqueries, outer columns or volatile functions are each a query of their own.
PlanPtr ComputedRows(const std::vector<Exprs>& columns, const std::vector<std::string>& names) {
  Plans rows;
  for (size_t row = 0; row < columns[0].size(); ++row) {
    MapNode map{.names = names};
    for (const Exprs& cells : columns) map.outputs.push_back(cells[row]);
    rows.push_back(MapWithSubqueries(std::move(map), UnitRow()));
  }
  return rows.size() == 1 ? rows[0] : MakePlan(UnionNode(), std::move(rows));
}

// If the rows come from an ordered subquery or view: the same rows unsorted, with the keys of that order as more
// columns.
std::optional<BoundQuery> LiftOrder(const PlanPtr& plan) {
  if (const auto* sort = plan->As<SortNode>()) return BoundQuery{.plan = plan->Input(), .order = sort->keys};
  const auto* map = plan->As<MapNode>();
  std::optional<BoundQuery> lifted = map != nullptr ? LiftOrder(plan->Input()) : std::nullopt;
  if (!lifted) return std::nullopt;
  MapNode wider = *map;
  for (SortKey& key : lifted->order) {
    const PlanColumn& column = lifted->plan->columns[key.column];
    wider.outputs.push_back(MakeColumnRef(std::exchange(key.column, wider.outputs.size()), column.type));
    wider.names.push_back(column.name);
  }
  lifted->plan = MakePlan(std::move(wider), lifted->plan);
  return lifted;
}

std::optional<int64_t> BindCount(const std::optional<ast::Expr>& expr, std::string_view clause, BindContext& context) {
  if (!expr) return std::nullopt;
  const ExprPtr bound = ExprBinder(Scope(), context.Zone(), clause, &context).BindAs(*expr, TypeId::kBigInt);
  Column value;
  try {
    value = EvaluateConstant(*bound, context.Now());
  } catch (const Error& error) {
    throw error.At(expr->offset);
  }
  if (AwaitsParameters(value, &context)) return 1;
  if (value.IsNull(0)) return std::nullopt;
  const auto count = value.Get<int64_t>(0);
  if (count < 0) throw Error(sqlstate::kBadParameter, "{} must not be negative", clause).At(expr->offset);
  return count;
}

}  // namespace

ExprPtr BoundQuery::Value(size_t column) const {
  return literals[column] ? literals[column] : MakeColumnRef(column, plan->columns[column].type);
}

BoundQuery QueryBinder::Bind(const ast::Query& query, const Schema* targets) {
  static const ast::Select kAll{.items = {{{.kind = ast::Expr::Kind::kStar}}}};
  const size_t outer_tables = common_tables_.size();
  BindWith(query);
  const auto* select = std::get_if<ast::Select>(&query.body);
  BoundQuery bound = BindSelect(select != nullptr ? *select : kAll, query, BindBody(query, targets), *this);
  common_tables_.resize(outer_tables);
  return OrderAndLimit(std::move(bound), query);
}

BoundQuery QueryBinder::BindInside(const ast::Query& query, OuterScope* outer) {
  std::swap(outer_, outer);
  BoundQuery bound = Bind(query);
  outer_ = outer;
  return bound;
}

ExprPtr QueryBinder::Capture(OuterScope& outer, const ExprPtr& value) {
  OuterValues& all = outer.parameters;
  auto found = std::ranges::find_if(all, [&](const Parameter& one) { return SameExpr(*one.value, *value); });
  if (found == all.end()) found = all.insert(found, {parameters_++, value});
  return MakeExpr({.kind = Expr::Kind::kParameter, .type = value->type, .column = found->number});
}

std::shared_ptr<const AggregateCall> QueryBinder::Intern(const AggregateCall& call) {
  const auto found = std::ranges::find_if(aggregates_, [&](const auto& other) { return *other == call; });
  return found != aggregates_.end() ? *found : aggregates_.emplace_back(std::make_shared<AggregateCall>(call));
}

void QueryBinder::BindWith(const ast::Query& query) {
  const auto first = std::ssize(common_tables_);
  const std::vector<const ast::CommonTable*> order =
      query.recursive ? InOrderOfUse(query.with) : std::vector<const ast::CommonTable*>();
  for (size_t i = 0; i < query.with.size(); ++i) {
    const ast::CommonTable& table = query.recursive ? *order[i] : query.with[i];
    const auto is_same = [&](const CommonTable& other) { return table.name.Matches(other.name); };
    if (std::any_of(common_tables_.begin() + first, common_tables_.end(), is_same)) {
      throw Error(sqlstate::kDuplicateAlias, "WITH query name \"{}\" specified more than once", table.name.text)
          .At(table.name.offset);
    }
    PlanPtr plan = query.recursive ? BindRecursive(table) : Rename(Bind(*table.query).Rows(), table.columns);
    common_tables_.push_back({table.name.text, std::move(plan)});
  }
}

BoundTable QueryBinder::BindBody(const ast::Query& query, const Schema* targets) {
  if (const auto* select = std::get_if<ast::Select>(&query.body)) {
    return select->from ? BindTable(*select->from, outer_) : BoundTable{UnitRow()};
  }
  if (const auto* values = std::get_if<ast::Values>(&query.body)) return BindValues(*values, targets);
  const auto* stream = std::get_if<ast::DerivedStream>(&query.body);
  const PlanPtr plan =
      stream != nullptr ? BindDerivedStream(*stream) : BindSetOperation(std::get<ast::SetOperation>(query.body));
  return {plan, Scope::Of(plan->columns)};
}

BoundTable QueryBinder::BindValues(const ast::Values& values, const Schema* targets) {
  const size_t width = values.rows[0].size();
  for (const std::vector<ast::Expr>& row : values.rows) {
    if (row.size() != width)
      throw Error(sqlstate::kSyntax, "VALUES lists must all be the same length").At(row[0].offset);
  }
  if (targets != nullptr) CheckWidth(width, *targets);
  const Scope no_columns;
  ExprBinder binder(no_columns, *this, "VALUES");
  const TimeZone zone = context_.Zone();
  std::vector<Exprs> columns(width);
  ValuesNode node{.rows = {.rows = values.rows.size()}};
  for (size_t i = 0; i < width; ++i) {
    Exprs& cells = columns[i];
    for (const std::vector<ast::Expr>& row : values.rows) cells.push_back(binder.Bind(row[i]));
    size_t row = 0;
    try {
      if (targets == nullptr) Unify(cells, "VALUES", zone);
      std::vector<Column> constants;
      for (; row < cells.size(); ++row) {
        if (targets != nullptr) cells[row] = CastToTarget(cells[row], (*targets)[i], zone);
        if (IsKnownNow(cells[row])) constants.push_back(EvaluateConstant(*cells[row], context_.Now()));
      }
      if (constants.size() == cells.size()) node.rows.columns.push_back(Column::Concat(constants).Detach());
    } catch (const Error& error) {
      throw error.At(values.rows[row][i].offset);
    }
    node.schema.push_back({fmt::format("column{}", i + 1), cells[0]->type});
  }
  const PlanPtr plan =
      node.rows.columns.size() == width ? MakePlan(std::move(node)) : ComputedRows(columns, NamesOf(node.schema));
  return {plan, Scope::Of(plan->columns)};
}

BoundQuery QueryBinder::OrderAndLimit(BoundQuery bound, const ast::Query& query) {
  LimitNode limit{BindCount(query.skip, "OFFSET", context_).value_or(0), BindCount(query.limit, "LIMIT", context_)};
  std::optional<int64_t> needed;
  if (limit.count && *limit.count <= INT64_MAX - limit.skip) needed = limit.skip + *limit.count;
  if (auto lifted = bound.order.empty() && (limit.skip > 0 || limit.count) ? LiftOrder(bound.plan) : std::nullopt) {
    bound.plan = lifted->plan;
    bound.order = lifted->order;
  }
  if (query.with_ties && limit.count != 0) {
    const std::vector<SortKey> written(bound.order.begin(), bound.order.begin() + std::ssize(query.order_by));
    bound.plan = MakePlan(TopNode{{.order = written}, TopNode::Ranking::kRank, 0, needed}, bound.plan);
    needed = limit.count = std::nullopt;
  }
  if (!bound.order.empty()) bound.plan = MakePlan(SortNode{bound.order, needed}, bound.plan);
  if (limit.skip > 0 || limit.count) bound.plan = MakePlan(limit, bound.plan);
  return bound;
}

PlanPtr UnitRow() { return MakePlan(ValuesNode{{}, {.rows = 1}}); }

PlanPtr WithColumns(const PlanPtr& plan, Exprs values) {
  std::vector<std::string> names = NamesOf(plan->columns);
  names.resize(values.size());
  return MakePlan(MapNode{nullptr, std::move(values), std::move(names)}, plan);
}

PlanPtr BindQuery(const ast::Query& query, BindContext& context, const Schema* targets) {
  const BoundQuery bound = QueryBinder(context).Bind(query, targets);
  if (targets == nullptr) return PrintSystemTypes(bound.Rows(), context);
  CheckWidth(bound.visible, *targets);
  Exprs casts;
  for (size_t i = 0; i < targets->size(); ++i)
    casts.push_back(CastToTarget(bound.Value(i), (*targets)[i], context.Zone()));
  return WithColumns(bound.plan, std::move(casts));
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
