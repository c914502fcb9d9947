#include "engine/pg_catalog/relations.h"

#include "base/overloaded.h"
#include "data/value_text.h"
#include "sql/type_parser.h"

namespace tailrace::pg_catalog {
namespace {

Type TypeNamed(std::string_view name) {
  if (name.ends_with("[]")) return Type::ArrayOf(TypeNamed(name.substr(0, name.size() - 2)));
  const std::optional<TypeId> id = FindType(name);
  return id ? Type(*id) : FindCatalogType(name).value();
}

}  // namespace

Rows::Rows(std::string_view columns) {
  for (std::string_view column : Split(columns, ' ')) {
    const size_t equals = column.find('=');
    defaults_.emplace_back();
    if (equals != column.npos) defaults_.back() = std::string(column.substr(equals + 1));
    column = column.substr(0, equals);
    const size_t colon = column.find(':');
    schema_.push_back({std::string(column.substr(0, colon)),
                       colon == column.npos ? TypeId::kText : TypeNamed(column.substr(colon + 1))});
  }
}

void Rows::Add(std::initializer_list<Cell> cells) {
  rows_.push_back(defaults_);
  Set(cells);
}

void Rows::Set(std::initializer_list<Cell> cells) {
  for (const Cell& cell : cells) {
    const auto field = std::ranges::find(schema_, cell.column, &Field::name);
    TR_CHECK(field != schema_.end());
    rows_.back()[field - schema_.begin()] = cell.value;
  }
}

PlanPtr Rows::Finish() && {
  Batch batch{.rows = rows_.size()};
  for (size_t i = 0; i < schema_.size(); ++i) {
    Column& column = batch.columns.emplace_back(schema_[i].type, rows_.size());
    for (size_t row = 0; row < rows_.size(); ++row) {
      std::visit(Overloaded{[&](std::monostate) { column.SetNull(row); },
                            [&](const std::string& text) { ParseValue(text, {}, column, row); },
                            [&](auto value) { column.Set(row, value); }},
                 rows_[row][i]);
    }
  }
  return MakePlan(ValuesNode{std::move(schema_), std::move(batch)});
}

}  // namespace tailrace::pg_catalog
