#include <algorithm>

#include "data/value_text.h"
#include "engine/writing.h"
#include "functions/evaluator.h"

// INSERT.
namespace tailrace {
namespace {

using Kind = ast::Expr::Kind;

// Null unless the query is nothing but VALUES.
const ast::Values* PlainValues(const ast::Query& query) {
  const bool plain = query.with.empty() && query.order_by.empty() && !query.limit && !query.skip;
  return plain ? std::get_if<ast::Values>(&query.body) : nullptr;
}

// Whether reading its text as the type gives what binding and casting it would.
bool IsPlainLiteral(const ast::Expr& cell, Type type) {
  if (cell.kind == Kind::kBoolean) return type.id == TypeId::kBoolean;
  if (cell.kind != Kind::kNumber) return cell.kind == Kind::kNull || cell.kind == Kind::kString;
  const char* const allowed = type.IsInteger() ? "-0123456789" : "-0123456789.";
  return type.IsNumber() && cell.text.find_first_not_of(allowed) == std::string::npos && !cell.text.starts_with("-0");
}

// Most INSERTs are literals, which need no plan. Nothing if there is anything else.
std::optional<Batch> ReadLiterals(const ast::Values& values, const ColumnList& columns, const StreamDefinition& target,
                                  Session& session) {
  for (const std::vector<ast::Expr>& row : values.rows) {
    if (row.size() != columns.size()) return std::nullopt;
    for (size_t i = 0; i < row.size(); ++i) {
      if (row[i].kind != Kind::kDefault && !IsPlainLiteral(row[i], target.columns[columns[i]].type))
        return std::nullopt;
    }
  }
  Batch batch{.rows = values.rows.size()};
  const ParseRules rules{session.zone};
  for (size_t i = 0; i < columns.size(); ++i) {
    Column& column = batch.columns.emplace_back(target.columns[columns[i]].type, batch.rows);
    RowList defaults;
    for (uint32_t row = 0; row < batch.rows; ++row) {
      const ast::Expr& cell = values.rows[row][i];
      try {
        if (cell.kind == Kind::kDefault) {
          defaults.push_back(row);
        } else if (cell.kind == Kind::kNull) {
          column.SetNull(row);
        } else {
          ParseValue(cell.text, rules, column, row);
        }
      } catch (const Error& error) {
        throw error.At(cell.offset);
      }
    }
    if (!defaults.empty()) column.CopyRows(target.Defaults(columns[i], batch.rows, session.runtime.now), defaults);
  }
  return batch;
}

// With what DEFAULT stands for in its place. Nothing if the word is not there.
std::optional<ast::Query> SpellOutDefaults(const ast::Query& query, const ColumnList& columns,
                                           const StreamDefinition& target) {
  const auto* values = std::get_if<ast::Values>(&query.body);
  std::optional<ast::Query> spelled;
  for (size_t row = 0; values != nullptr && row < values->rows.size(); ++row) {
    for (size_t i = 0; i < std::min(columns.size(), values->rows[row].size()); ++i) {
      if (values->rows[row][i].kind != Kind::kDefault) continue;
      if (!spelled) spelled = query;
      std::get<ast::Values>(spelled->body).rows[row][i] = target.rules[columns[i]].default_syntax;
    }
  }
  return spelled;
}

// Without a list of columns, a query may fill only the first few.
PlanPtr BindRows(const ast::Insert& insert, ColumnList& columns, const StreamDefinition& target, Session& session) {
  const std::optional<ast::Query> spelled = SpellOutDefaults(*insert.query, columns, target);
  const ast::Query& query = spelled ? *spelled : *insert.query;
  Resolver resolver(session);
  if (insert.columns.empty() && !std::holds_alternative<ast::Values>(query.body)) {
    columns.resize(std::min(columns.size(), BindQuery(query, resolver)->columns.size()));
  }
  const Schema targets = SchemaOf(columns, target);
  return PlanQuery(BindQuery(query, resolver, &targets), "INSERT", session);
}

Wave MakeRows(const Wave& given, const ColumnList& columns, const StreamDefinition& target, Session& session) {
  Wave rows(given.size());
  session.workers.For(given.size(), CountRows(given),
                      [&](size_t i) { rows[i] = target.MakeRows(given[i], columns, session.runtime.now); });
  return rows;
}

void Write(const Wave& rows, const WriteTarget& target, Session& session, Returning* returning) {
  for (size_t i = 0; i < rows.size() && returning != nullptr; ++i) returning->Add(rows[i]);
  session.rows_written += static_cast<int64_t>(CountRows(rows));
  if (target.table) return target.table->Change(rows);
  session.transaction.Hold(target.feed, rows);
}

}  // namespace

void InsertRows(const PlanPtr& plan, const ColumnList& columns, const WriteTarget& target, Session& session,
                Returning* returning) {
  const auto write = [&](const Wave& wave) {
    Write(MakeRows(wave, columns, target.Definition(), session), target, session, returning);
  };
  // Where their order cannot show, the rows go straight to the table.
  if (target.table && (returning == nullptr || !returning->IsWanted())) return ForEachWave(plan, session, write);
  const RowCursor cursor = ReadBatches(CollectRows(plan, session));
  for (Wave wave; !(wave = cursor()).empty();) write(wave);
}

void InsertUploadedRows(const PlanPtr& scan, const ColumnList& columns, const WriteTarget& target, Session& session) {
  ForEachWave(scan, session, [&](const Wave& wave) {
    Write(MakeRows(wave, columns, target.Definition(), session), target, session, nullptr);
  });
}

void Execute(const ast::Insert& insert, Session& session) {
  const WriteTarget target = OpenTarget(insert.target, session);
  const StreamDefinition& definition = target.Definition();
  const ast::Name& alias = insert.alias ? *insert.alias : insert.target;
  ColumnList columns = insert.query ? WritableColumns(insert.columns, definition) : ColumnList();
  const auto* values = insert.query ? std::get_if<ast::Values>(&insert.query->body) : nullptr;
  if (values != nullptr && insert.columns.empty()) columns.resize(std::min(columns.size(), values->rows[0].size()));

  std::optional<Batch> literals;
  if (!insert.query) {
    literals = Batch{.rows = 1};
  } else if (PlainValues(*insert.query) != nullptr) {
    literals = ReadLiterals(*values, columns, definition, session);
  }
  const PlanPtr plan = literals ? nullptr : BindRows(insert, columns, definition, session);
  if (insert.on_conflict && !target.table) {
    throw Error(sqlstate::kWrongObjectType, "ON CONFLICT needs a table, but \"{}\" is a stream", definition.name)
        .At(insert.on_conflict->offset);
  }
  std::optional<Upsert> upsert;
  if (insert.on_conflict) upsert.emplace(*insert.on_conflict, *target.table, alias, session);
  Returning returning(insert.returning, definition, alias, std::nullopt, session);
  returning.Bind();
  if (session.OnlyChecks()) return;

  if (upsert) {
    upsert->Run(MakeRows(plan ? CollectRows(plan, session) : Wave{*literals}, columns, definition, session), returning);
  } else if (plan) {
    InsertRows(plan, columns, target, session, &returning);
  } else {
    const RowCursor cursor = ReadBatches({*std::move(literals)});
    for (Wave wave; !(wave = cursor()).empty();) {
      Write(MakeRows(wave, columns, definition, session), target, session, &returning);
    }
  }
  if (target.table) target.table->CheckKeys();
  returning.Show();
}

}  // namespace tailrace
