#include <algorithm>

#include "data/value_text.h"
#include "engine/declaration.h"
#include "functions/evaluator.h"

// From the fields of a record, or the values of a statement, to a whole row that keeps its constraints.
namespace tailrace {
namespace {

void CheckLengths(Decoded& decoded, uint32_t column, size_t max_length) {
  const Column& texts = decoded.batch.columns[column];
  for (uint32_t row = 0; row < decoded.batch.rows; ++row) {
    const auto text = texts.IsNull(row) ? std::string_view() : texts.Get<std::string_view>(row);
    if (text.size() <= max_length || CharacterCount(text) <= max_length) continue;
    decoded.bad_cells.push_back(
        {row, column, Error(sqlstate::kTextTooLong, "{} is too long for type varchar({})", Excerpt(text), max_length)});
  }
}

// A check that is NULL holds. Its bad cells are put in the first column, since whole rows of a table are read.
void ApplyCheck(Decoded& decoded, const StreamDefinition::Check& check, const std::string& table, int64_t now) {
  Evaluator evaluator(decoded.batch, now);
  const Column holds = evaluator.Evaluate(*check.condition, AllRows(decoded.batch.rows));
  for (RowError& failure : evaluator.TakeErrors())
    decoded.bad_cells.push_back({failure.row, 0, std::move(failure.error)});
  for (uint32_t row = 0; row < decoded.batch.rows; ++row) {
    if (holds.IsNull(row) || holds.Get<bool>(row)) continue;
    decoded.bad_cells.push_back(
        {row, 0,
         Error(sqlstate::kCheckViolation, "new row for relation \"{}\" violates check constraint \"{}\"", table,
               check.name)});
  }
}

}  // namespace

std::vector<bool> StreamDefinition::WithDependencies(std::vector<bool> wanted) const {
  for (size_t i = 0; i < rules.size(); ++i) {
    if (wanted[i] && rules[i].computed) MarkColumns(*rules[i].computed, wanted);
  }
  return wanted;
}

void StreamDefinition::Complete(Decoded& decoded, const std::vector<bool>& wanted, int64_t now) const {
  Batch& batch = decoded.batch;
  const std::vector<Column> decoded_fields = std::exchange(batch.columns, std::vector<Column>(columns.size()));
  std::vector<uint32_t> column_of_field;
  for (uint32_t i = 0; i < rules.size(); ++i) {
    if (!rules[i].field) continue;
    batch.columns[i] = decoded_fields[*rules[i].field];
    column_of_field.push_back(i);
  }
  for (BadCell& cell : decoded.bad_cells) cell.column = column_of_field[cell.column];

  for (uint32_t i = 0; i < rules.size() && batch.rows > 0; ++i) {
    if (!wanted[i] || rules[i].IsArrivalTime()) continue;
    if (rules[i].computed) {
      Evaluator evaluator(batch, now);
      const Column values = evaluator.Evaluate(*rules[i].computed, AllRows(batch.rows));
      batch.columns[i] = values.Size() == 1 ? values.Repeat(batch.rows) : values;
      for (RowError& failure : evaluator.TakeErrors())
        decoded.bad_cells.push_back({failure.row, i, std::move(failure.error)});
    }
    if (rules[i].max_length) CheckLengths(decoded, i, *rules[i].max_length);
    const bool* nulls = rules[i].not_null || i == event_time ? batch.columns[i].Nulls() : nullptr;
    for (uint32_t row = 0; nulls != nullptr && row < batch.rows; ++row) {
      if (!nulls[row]) continue;
      const char* problem = i == event_time ? "the event time is NULL" : "NULL violates its NOT NULL constraint";
      decoded.bad_cells.push_back({row, i, Error(sqlstate::kNotNullViolation, "{}", problem)});
    }
  }
  for (size_t i = 0; i < checks.size() && batch.rows > 0; ++i) ApplyCheck(decoded, checks[i], name, now);
  std::stable_sort(decoded.bad_cells.begin(), decoded.bad_cells.end(),
                   [](const BadCell& a, const BadCell& b) { return a.row < b.row; });
}

Error StreamDefinition::Explain(const BadCell& cell) const {
  if (cell.error.state == sqlstate::kCheckViolation) return cell.error;
  const Error error = cell.error.In(fmt::format("column \"{}\"", columns[cell.column].name));
  // No other type will do for the event time.
  const bool is_time = HasIntegerTime() ? cell.wider.IsInteger() : cell.wider.IsPointInTime();
  const bool can_widen = cell.wider != Type() && (cell.column != event_time || is_time);
  return can_widen ? error.WithHint(SuggestDeclaration(*this, cell.column, cell.wider)) : error;
}

Column StreamDefinition::Defaults(size_t column, size_t rows, int64_t now) const {
  if (!rules[column].default_value) return Column::Null(columns[column].type, rows);
  const Batch nothing{.rows = rows};
  Evaluator evaluator(nothing, now);
  const Column values = evaluator.Evaluate(*rules[column].default_value, AllRows(rows));
  if (const std::vector<RowError> errors = evaluator.TakeErrors(); !errors.empty()) throw Error(errors[0].error);
  return values.Size() == 1 ? values.Repeat(rows) : values;
}

Batch StreamDefinition::MakeRows(const Batch& values, const ColumnList& given, int64_t now) const {
  Decoded decoded{{values.rows, std::vector<Column>(fields.size())}};
  for (size_t i = 0; i < given.size(); ++i) decoded.batch.columns[*rules[given[i]].field] = values.columns[i];
  for (size_t i = 0; i < rules.size(); ++i) {
    if (!rules[i].field || decoded.batch.columns[*rules[i].field].Exists()) continue;
    decoded.batch.columns[*rules[i].field] = Defaults(i, values.rows, now);
  }
  Complete(decoded, std::vector<bool>(columns.size(), true), now);
  if (decoded.bad_cells.empty()) return std::move(decoded.batch);
  const BadCell& cell = decoded.bad_cells[0];
  Error error = Explain(cell);
  error.detail = fmt::format("The row is {}.", Excerpt(RowText(decoded.batch, NamesOf(columns), cell.row), 200));
  const std::string position = values.provenance.Describe(cell.row);
  throw position.empty() ? error : error.In(position);
}

}  // namespace tailrace
