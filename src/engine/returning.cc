#include "engine/writing.h"

namespace tailrace {
namespace {

constexpr std::string_view kWritten = "the written rows";

std::string CarriedName(size_t index) { return fmt::format("carried column {}", index); }

}  // namespace

Returning::Returning(std::span<const ast::SelectItem> items, const StreamDefinition& target, const ast::Name& alias,
                     const std::optional<ast::TableRef>& from, Session& session)
    : target_(target), alias_(alias), session_(session) {
  for (const ast::SelectItem& item : items) {
    if (item.expr.kind == ast::Expr::Kind::kStar) {
      AddStar(item.expr, from);
      continue;
    }
    ast::SelectItem& own = select_.items.emplace_back(item);
    if (!from) continue;
    const size_t before = carried_columns_;
    CarryColumns(own.expr);
    const ast::Expr* value = &item.expr;  // A column keeps its name, also under a cast.
    while (value->kind == ast::Expr::Kind::kCast) value = value->args.data();
    if (!own.alias && carried_columns_ > before && value->kind == ast::Expr::Kind::kColumn) own.alias = value->name;
  }
}

void Returning::AddStar(const ast::Expr& star, const std::optional<ast::TableRef>& from) {
  const bool names_target = star.qualifier && star.qualifier->Matches(alias_.text);
  if (names_target || !star.qualifier) {
    for (const PlanColumn& column : target_.columns) select_.items.push_back({ColumnSyntax(alias_, column.name)});
  }
  if (names_target || (!from && !star.qualifier)) return;
  Resolver resolver(session_);
  const PlanPtr others = BindQuery({.body = ast::Select{.items = {{star}}, .from = from}}, resolver);
  carried_.push_back({star});
  if (!star.qualifier) carried_columns_ += target_.columns.size();  // There it takes in the old row too.
  for (const PlanColumn& column : others->columns) {
    select_.items.push_back({CarriedColumn(carried_columns_++), ast::Name{column.name, /*quoted=*/true}});
  }
}

void Returning::CarryColumns(ast::Expr& expr) {
  for (ast::Expr& arg : expr.args) CarryColumns(arg);
  if (expr.kind != ast::Expr::Kind::kColumn) return;
  if (expr.qualifier ? expr.qualifier->Matches(alias_.text)
                     : Scope::Of(target_.columns).TryFind(expr.name).has_value()) {
    return;
  }
  carried_.push_back({std::exchange(expr, CarriedColumn(carried_columns_++))});
}

ast::Expr Returning::CarriedColumn(size_t index) const { return ColumnSyntax(alias_, CarriedName(index)); }

void Returning::Bind(std::span<const PlanColumn> carried) {
  if (!IsWanted()) return;
  PlanColumns columns = target_.columns;
  for (size_t i = 0; i < carried.size(); ++i) columns.push_back({CarriedName(i), carried[i].type});
  written_ = std::make_shared<RowsAtHand>(std::string(kWritten), std::move(columns));
  Resolver resolver(session_);
  select_.from = TableSyntax(resolver.Provide(written_), alias_);
  const PlanPtr bound = BindQuery({.body = select_}, resolver);
  for (const Plan* node = bound.get(); node->inputs.size() == 1; node = node->Input().get()) {
    if (node->As<AggregateNode>() == nullptr) continue;
    throw Error(sqlstate::kGrouping, "aggregate functions are not allowed in RETURNING");
  }
  plan_ = PlanQuery(bound, "RETURNING", session_);
  session_.described = SchemaOf(plan_->columns);
}

void Returning::Add(const Batch& rows) {
  if (!IsWanted()) return;
  Batch& kept = written_->rows.emplace_back(rows.Detach());
  kept.weights = {};
  kept.provenance = {};
  for (size_t i = 0; i < target_.rules.size(); ++i) {
    if (!target_.rules[i].IsArrivalTime()) continue;
    kept.columns[i] = IntegerColumn(session_.runtime.now, rows.rows).As(target_.columns[i].type);
  }
}

// Nothing is shown unless all of it can be, since a failure takes the writes back.
void Returning::Show() {
  if (!IsWanted()) return;
  const Wave rows = CollectRows(plan_, session_);
  const auto show = [&session = session_, schema = SchemaOf(plan_->columns), rows] {
    const auto writer = session.client.OpenResult(schema, session.zone, session.workers);
    if (!rows.empty()) writer->Write(rows);
    writer->End();
  };
  if (session_.transaction.state != Transaction::State::kImplicit) return show();
  session_.when_durable.emplace_back(show);
}

}  // namespace tailrace
