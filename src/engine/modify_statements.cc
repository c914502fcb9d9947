#include <algorithm>

#include "engine/writing.h"

// UPDATE, DELETE and TRUNCATE.
namespace tailrace {
namespace {

// A row of the table that has several partners in FROM is changed once, by the least of them. Since a row may also be
// in the table several times, as many of its matches are kept as it has copies.
Batch OnePerTargetRow(const Wave& matches, const Draft& table) {
  const Batch all = Sorted(Batch::Concat(matches), LeadingColumns(matches[0].columns.size()));
  const PackedRows old_rows = table.Format().Pack(all);
  std::unordered_map<std::string_view, int64_t> copies_left;
  RowList kept;
  for (uint32_t row = 0; row < all.rows; ++row) {
    const Record& old_row = *old_rows.rows[row].record;
    const auto [left, is_new] = copies_left.try_emplace(old_row.Bytes());
    if (is_new) left->second = table.CountCopies(old_row);
    if (left->second-- > 0) kept.push_back(row);
  }
  return all.Take(kept);
}

bool HasTableFunction(const Plan& plan) {
  return plan.As<ExpandNode>() != nullptr ||
         (!plan.inputs.empty() && HasTableFunction(*plan.Input()));  // The target is on the left of any subquery.
}

}  // namespace

// It runs as SELECT target.*, the new values, what RETURNING needs of other tables.
void Execute(const ast::Modify& modify, Session& session) {
  Draft& table = OpenTable(modify.target, session);
  const StreamDefinition& definition = table.GetTable().Definition();
  const ast::Name& alias = modify.alias ? *modify.alias : modify.target;
  const Assignments assignments(modify.assignments, definition);
  Returning returning(modify.returning, definition, alias, modify.from, session);

  ast::Select select{
      .items = {StarSyntax(alias)}, .from = TableSyntax(modify.target, modify.alias), .where = modify.where};
  if (modify.from) select.from = JoinSyntax(*std::move(select.from), *modify.from);
  assignments.AddTo(select);
  select.items.insert(select.items.end(), returning.Carried().begin(), returning.Carried().end());
  Resolver resolver(session);
  const PlanPtr bound = BindQuery({.body = std::move(select), .offset = modify.target.offset}, resolver);
  const bool updates = !modify.assignments.empty();
  const size_t width = definition.columns.size();
  const size_t carried = width + modify.assignments.size();
  returning.Bind(std::span(bound->columns).subspan(carried));
  const PlanPtr plan =
      PlanQuery(assignments.CastValues(bound, width, session.zone), updates ? "UPDATE" : "DELETE", session);
  if (session.OnlyChecks()) return;
  if (!assignments.AreRelative(alias)) table.NoteOverwrite();

  const auto write = [&](const Wave& matches) {
    session.rows_written += static_cast<int64_t>(CountRows(matches));
    Wave changes;
    for (const Batch& batch : matches) {
      changes.push_back(batch.Project(ColumnRange(0, width)));
      changes.back().weights = IntegerColumn(-1, batch.rows);
      if (updates) changes.push_back(assignments.NewRows(batch, width, session.runtime.now));
      if (!returning.IsWanted()) continue;
      Batch written = changes.back();
      for (const Column& column : std::span(batch.columns).subspan(carried)) written.columns.push_back(column);
      returning.Add(written);
    }
    table.Change(changes);
  };
  const bool may_repeat = modify.from || HasTableFunction(*bound);
  if (may_repeat || returning.IsWanted()) {
    Wave matches = CollectRows(plan, session);
    if (may_repeat && !matches.empty()) matches = {OnePerTargetRow(matches, table)};
    const RowCursor cursor = ReadBatches(std::move(matches));
    for (Wave wave; !(wave = cursor()).empty();) write(wave);
  } else {
    ForEachWave(plan, session, write);
  }
  table.CheckKeys();
  returning.Show();
}

void Execute(const ast::Truncate& truncate, Session& session) {
  for (const ast::Name& name : truncate.tables) OpenTable(name, session).Truncate();
}

}  // namespace tailrace
