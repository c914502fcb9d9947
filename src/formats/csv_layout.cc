#include "formats/csv_layout.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/text.h"
#include "formats/cells.h"
#include "formats/csv_decoder.h"
#include "formats/inference.h"

namespace tailrace {
namespace {

constexpr size_t kMissing = SIZE_MAX;

[[noreturn]] void ThrowBrokenFirstLine(const FirstCsvRecord& first) {
  throw Error(sqlstate::kBadRecord, "a quote in the first line is not closed, or has text after it: {}",
              Excerpt(first.text));
}

std::vector<std::string> HeaderNames(const FirstCsvRecord& first) {
  std::vector<std::string> names;
  for (const std::string& cell : first.cells) names.emplace_back(Trim(cell));
  return UniqueNames(std::move(names));
}

CsvShape ByPosition(size_t columns, size_t field_count) {
  CsvShape shape{std::vector<size_t>(columns), field_count, field_count};
  std::iota(shape.fields.begin(), shape.fields.end(), 0);
  return shape;
}

// The field of each column, or kMissing. An exact match comes before one that ignores case.
std::vector<size_t> MatchNames(const Schema& schema, const FirstCsvRecord& first) {
  const std::vector<std::string> names = HeaderNames(first);
  std::unordered_map<std::string, size_t> exact;
  std::unordered_map<std::string, size_t> folded;
  for (size_t i = 0; i < names.size(); ++i) {
    exact.emplace(Trim(first.cells[i]), i);
    folded.emplace(ToLower(names[i]), i);
  }
  std::vector<size_t> fields;
  for (const Field& field : schema) {
    const auto same = exact.find(field.name);
    const auto alike = folded.find(ToLower(field.name));
    fields.push_back(same != exact.end() ? same->second : alike != folded.end() ? alike->second : kMissing);
  }
  return fields;
}

bool ParsesAsData(const FirstCsvRecord& first, const FormatOptions& options, const Schema& schema) {
  if (first.cells.size() < schema.size()) return false;
  return MakeCsvDecoder(schema, options, ByPosition(schema.size(), first.cells.size()))
      ->Decode(PaddedCopy(first.text), std::vector<bool>(schema.size(), true), /*at_end=*/true)
      .bad_cells.empty();
}

[[noreturn]] void ThrowMissingColumn(const std::string& name, const FirstCsvRecord& first) {
  const std::string nearest = DidYouMean(name, HeaderNames(first));
  throw Error(sqlstate::kUndefinedColumn, "column \"{}\" is not in the header {}", name, Excerpt(first.text, 200))
      .WithHint(nearest.empty() ? "If the first line is data, say header = false." : nearest);
}

CsvShape ShapeUnderHeader(const FirstCsvRecord& first, const Schema& schema, std::vector<size_t> fields) {
  const size_t field_count = first.cells.size();
  const auto missing = std::ranges::find(fields, kMissing);
  if (missing == fields.end()) return {std::move(fields), field_count, field_count};
  const bool none_matches = std::ranges::count(fields, kMissing) == std::ssize(fields);
  if (none_matches && field_count >= schema.size()) return ByPosition(schema.size(), field_count);
  if (first.cells.empty()) ThrowBrokenFirstLine(first);
  ThrowMissingColumn(schema[missing - fields.begin()].name, first);
}

bool LooksLikeData(const std::string& cell) {
  TypeGuess guess;
  guess.SeeCell(cell);
  return guess.Result().id != TypeId::kText;
}

}  // namespace

std::optional<FileLayout> ReadCsvLayout(const Block& head, bool at_end, const FormatOptions& options,
                                        const Schema& schema) {
  const std::optional<FirstCsvRecord> first = ReadFirstCsvRecord(head, options.delimiter, at_end);
  if (!first) return std::nullopt;
  std::vector<size_t> fields = MatchNames(schema, *first);
  const size_t matches = schema.size() - std::ranges::count(fields, kMissing);
  // Only the first of several files may have had the header that the names were inferred from.
  const bool header = options.header && !(options.inferred && matches == 0)
                          ? *options.header
                          : matches > 0 && (2 * matches > schema.size() || !ParsesAsData(*first, options, schema));
  if (header && !first->text.empty()) {
    return FileLayout{MakeCsvDecoder(schema, options, ShapeUnderHeader(*first, schema, std::move(fields))), first->end,
                      first->lines};
  }
  CsvShape shape = ByPosition(schema.size(), std::max(schema.size(), first->cells.size()));
  shape.other_field_count = schema.size();
  if (!options.header) shape.doubtful_record = first->text;
  return FileLayout{MakeCsvDecoder(schema, options, std::move(shape))};
}

std::optional<Schema> InferCsvSchema(const Block& head, bool at_end, FormatOptions& options) {
  const std::optional<FirstCsvRecord> first = ReadFirstCsvRecord(head, options.delimiter, at_end);
  if (!first) return std::nullopt;
  if (first->text.empty()) ThrowNoColumns();
  if (first->cells.empty()) ThrowBrokenFirstLine(*first);
  const size_t columns = first->cells.size();
  const bool header = options.header.value_or(std::ranges::none_of(first->cells, LooksLikeData));

  Schema schema;
  for (std::string& name : header ? HeaderNames(*first) : UniqueNames(std::vector<std::string>(columns))) {
    schema.push_back({std::move(name), TypeId::kText});
  }
  const Block body{head.bytes.substr(header ? first->end : 0), head.owner};
  const Decoded sample = MakeCsvDecoder(schema, options, ByPosition(columns, columns))
                             ->Decode(body, std::vector<bool>(columns, true), at_end);
  if (sample.batch.rows == 0 && !at_end) return std::nullopt;
  for (size_t i = 0; i < columns; ++i) {
    const Column& cells = sample.batch.columns[i];
    TypeGuess guess;
    for (size_t row = 0; row < sample.batch.rows; ++row) {
      if (!cells.IsNull(row)) guess.SeeCell(cells.Get<std::string_view>(row));
    }
    schema[i].type = guess.Result();
  }
  options.header = header;
  return schema;
}

}  // namespace tailrace
