#include "formats/csv_layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "data/number_text.h"
#include "formats/column_types.h"
#include "formats/csv_decoder.h"
#include "formats/csv_detection.h"
#include "formats/inference.h"

namespace tailrace {
namespace {

using LayoutKind = SampleRecord::Kind;

// Whether the last row is called Total, as no other is, and has the sums of the columns.
bool EndsWithSums(const CsvReading& reading) {
  if (!reading.sample.whole || reading.sample.records.size() < reading.FirstRow() + 3) return false;
  const auto rows = std::span(reading.sample.records).subspan(reading.FirstRow());
  const auto has_label = [](const SampleRecord& row) { return std::ranges::any_of(row.cells, IsTotalsLabel); };
  if (!has_label(rows.back()) || std::ranges::count_if(rows, has_label) > 1) return false;
  const auto adds_up = [&](size_t field, char mark) {
    const auto value = [&](const SampleRecord& row) {
      const auto number = field < row.cells.size() ? ReadNumber(row.cells[field], mark, std::nullopt) : std::nullopt;
      return number ? ParseDouble(number->plain).value_or(0) : 0;
    };
    double sum = 0;
    for (const SampleRecord& row : rows.first(rows.size() - 1)) sum += value(row);
    return sum != 0 && std::abs(sum - value(rows.back())) <= 1e-4 * std::abs(sum);
  };
  for (size_t field = 0; field < rows.back().cells.size(); ++field) {
    if (adds_up(field, '.') || adds_up(field, ',')) return true;
  }
  return false;
}

// As the output of ps and df is.
bool IsMostlyAligned(const CsvSample& sample) {
  const auto has_run = [](const SampleRecord& record) {
    return Trim(record.text).find("  ") != std::string_view::npos;
  };
  return 2 * std::ranges::count_if(sample.records, has_run) > std::ssize(sample.records);
}

[[noreturn]] void ThrowBrokenTop(const SampleRecord& top) {
  throw Error(sqlstate::kBadRecord, "a quote in the first line is not closed, or has text after it: {}",
              Excerpt(top.text))
      .WithHint("If quotes mean nothing in this file, say quote = ''.");
}

std::vector<size_t> FirstFields(size_t count) {
  std::vector<size_t> fields(count);
  std::iota(fields.begin(), fields.end(), 0);
  return fields;
}

std::vector<size_t> FieldsUnderHeader(const SampleRecord& header, const Schema& schema) {
  if (header.cells.empty()) ThrowBrokenTop(header);
  std::vector<size_t> fields = MatchNames(schema, header);
  const auto missing = std::ranges::find(fields, kNoField);
  if (missing == fields.end()) return fields;
  if (CountNames(schema, header) == 0 && header.cells.size() >= schema.size()) return FirstFields(schema.size());
  const std::string& name = schema[missing - fields.begin()].name;
  const std::string nearest = DidYouMean(name, HeaderNames(header));
  throw Error(sqlstate::kUndefinedColumn, "column \"{}\" is not in the header {}", name, Excerpt(header.text, 200))
      .WithHint(nearest.empty() ? "If that line is data, say header = false." : nearest);
}

class LayoutBuilder {
 public:
  LayoutBuilder(const Block& head, const CsvReading& reading, const FormatOptions& options, const Schema& schema)
      : head_(head.bytes), reading_(reading), sample_(reading.sample), schema_(schema), layout_{.options = options} {}

  FileLayout Build() {
    shape_ = {.dialect = sample_.dialect, .fields = FirstFields(schema_.size())};
    shape_.field_count = shape_.other_field_count = schema_.size();
    if (!sample_.records.empty()) {
      PassOverTitles();
      reading_.start.header ? ShapeUnderHeader() : ShapeByPosition();
    }
    NoteWhatWasDetected();
    layout_.make = [shape = std::move(shape_)](const Schema& schema, const FormatOptions& options) {
      return MakeCsvDecoder(schema, options, shape);
    };
    layout_.decoder = layout_.make(schema_, layout_.options);
    return std::move(layout_);
  }

 private:
  void SkipTo(size_t offset) {
    layout_.preamble_bytes = std::min(offset, head_.size());
    layout_.preamble_lines = std::ranges::count(head_.substr(0, offset), '\n');
  }
  size_t BeginOf(const SampleRecord& record) const { return record.text.data() - head_.data(); }
  void SkipPast(const SampleRecord& record) {
    SkipTo(std::min(head_.find('\n', BeginOf(record) + record.text.size()), head_.size()) + 1);
  }

  void PassOverTitles() {
    const SampleRecord& top = reading_.Top();
    if (reading_.start.top == 0 && !reading_.has_preface) return;
    SkipTo(BeginOf(top));
    layout_.options.skip_rows = layout_.options.skip_rows.value_or(0) + top.line;
    const auto titles = std::span(sample_.records).first(reading_.start.top);
    const auto title =
        std::ranges::find_if(titles, [](const SampleRecord& record) { return !IsPlainComment(record.text); });
    if (title == titles.end()) return;
    layout_.remarks.push_back({"titles", top.line,
                               fmt::format("the table starts here, below {}; the option skip_rows says otherwise",
                                           Excerpt(title->text, 40))});
  }

  void ShapeUnderHeader() {
    const SampleRecord& header = reading_.Top();
    SkipPast(header);
    shape_.fields = FieldsUnderHeader(header, schema_);
    shape_.field_count = shape_.other_field_count = header.cells.size();
    // Files that were joined with cat. A single name may as well be a value, if that is text.
    const auto is_text = [](const Field& field) { return field.type == TypeId::kText; };
    if (header.Filled() > 1 || !std::ranges::all_of(schema_, is_text)) shape_.header = header.text;
    if (sample_.Fit(reading_.start.top) <= 0.5 || !sample_.Fits(header)) {
      shape_.advice =
          "If the table starts further down, say skip_rows. If each line is one value, say format = 'lines'.";
    }
    const size_t used = std::max(header.UsedWidth(), *std::ranges::max_element(shape_.fields) + 1);
    AllowTrailingDelimiter(used, header.cells.size());
    if (layout_.options.inferred) RemarkOnFurtherNames(header);
  }

  void ShapeByPosition() {
    const SampleRecord& top = reading_.Top();
    if (layout_.options.inferred) {
      AllowTrailingDelimiter(schema_.size(), schema_.size());
    } else {
      // Fields after the declared ones are skipped, if it is usual to have them.
      const auto is_wide = [&](const SampleRecord& record) { return record.cells.size() == sample_.width; };
      const bool usual =
          is_wide(top) || 2 * std::ranges::count_if(sample_.records, is_wide) > std::ssize(sample_.records);
      if (usual) shape_.field_count = std::max(schema_.size(), sample_.width);
    }
    if (layout_.options.csv.header) return;
    if (top.Count(LayoutKind::kValue) == 0) shape_.doubtful_record = top.text;
    const bool others_have_header =
        layout_.options.inferred && schema_.back().name != fmt::format("column{}", schema_.size());
    if (reading_.other_names && (sample_.HasTypedColumn() || others_have_header) &&
        ParsesAsData(top, schema_, layout_.options)) {
      layout_.remarks.push_back(
          {"header", top.line,
           "this looks like a header, but has none of the columns' names and is read as data; say "
           "header = true to take the columns by position"});
    }
  }

  // Fields from `used` on are in no column, so they have to be empty. `written` is how many the header has.
  void AllowTrailingDelimiter(size_t used, size_t written) {
    std::optional<bool>& allowed = layout_.options.csv.trailing_delimiter;
    const auto rows = std::span(sample_.records).subspan(reading_.FirstRow());
    const size_t in_rows = !rows.empty() && rows[0].UsedWidth() <= used ? rows[0].cells.size() : written;
    const auto alike = [&](const SampleRecord& row) { return row.cells.size() == in_rows && row.UsedWidth() <= used; };
    const bool rows_have_more = in_rows > written && 10 * std::ranges::count_if(rows, alike) >= 9 * std::ssize(rows);
    if (!allowed.value_or(rows_have_more || written > used)) return;
    allowed = true;
    shape_.field_count = used;
    shape_.other_field_count = rows_have_more ? in_rows : std::max(written, used + 1);
    // A declared stream may leave out a last column that has no name.
    const auto is_wider = [&](const SampleRecord& row) { return row.UsedWidth() > used; };
    if (written == used || layout_.options.inferred || std::ranges::none_of(rows, is_wider)) shape_.empty_from = used;
  }

  void RemarkOnFurtherNames(const SampleRecord& header) {
    std::vector<bool> is_read(header.cells.size());
    for (const size_t field : shape_.fields) is_read[field] = true;
    for (size_t field = 0; field < header.cells.size(); ++field) {
      if (is_read[field] || header.kinds[field] == LayoutKind::kEmpty) continue;
      layout_.remarks.push_back(
          {"further names", header.line,
           fmt::format("column {} is left out, since the columns were inferred from a file without it",
                       Excerpt(header.cells[field], 40))});
      return;
    }
  }

  void NoteWhatWasDetected() {
    CsvOptions& csv = layout_.options.csv;
    const CsvDialect& dialect = sample_.dialect;
    std::tie(csv.delimiter, csv.quote, csv.backslash, csv.trim, csv.header) =
        std::tuple(dialect.delimiter, dialect.quote, dialect.backslash, dialect.trim, reading_.start.header);
    if (!csv.skip_totals && EndsWithSums(reading_)) csv.skip_totals = true;
    PresumeDecimalMark(dialect.delimiter, layout_.options.spelling);
  }

  // Semicolons are what a spreadsheet writes where commas are taken.
  static void PresumeDecimalMark(Delimiter delimiter, Spelling& spelling) {
    if (spelling.states_mark) return;
    if (delimiter.character == ',') spelling.presumed.mark = DecimalMark::kPoint;
    if (delimiter.character == ';') spelling.presumed.mark = DecimalMark::kEither;
  }

  std::string_view head_;
  const CsvReading& reading_;
  const CsvSample& sample_;
  const Schema& schema_;
  FileLayout layout_;
  CsvShape shape_;
};

}  // namespace

std::optional<FileLayout> ReadCsvLayout(const Block& head, bool at_end, const FormatOptions& options,
                                        const Schema& schema) {
  const std::optional<CsvReading> reading = DetectCsv(head, at_end, options, schema);
  if (!reading) return std::nullopt;
  try {
    return LayoutBuilder(head, *reading, options, schema).Build();
  } catch (const Error& error) {
    throw error.In(fmt::format("line {}", options.skip_rows.value_or(0) + reading->Top().line + 1));
  }
}

std::optional<Inference> InferCsvSchema(const Block& head, bool at_end, const FormatOptions& options) {
  const std::optional<CsvReading> reading = DetectCsv(head, at_end, options, {});
  if (!reading) return std::nullopt;
  if (reading->sample.records.empty()) ThrowNoColumns();
  const SampleRecord& top = reading->Top();
  if (top.cells.empty()) ThrowBrokenTop(top);

  const bool header = reading->start.header;
  const size_t width = reading->sample.Fits(top) ? std::min(top.cells.size(), reading->sample.width) : top.cells.size();
  CheckInferredWidth(width);
  std::vector<std::string> names = header ? HeaderNames(top) : UniqueNames(std::vector<std::string>(width));
  names.resize(width);
  Schema schema;
  for (std::string& name : names) schema.push_back({std::move(name), TypeId::kText});

  const FileLayout layout = LayoutBuilder(head, *reading, options, schema).Build();
  std::optional<Inference> inference =
      InferTypes(std::move(schema), layout, head, at_end, options.skip_rows.value_or(0) + layout.preamble_lines + 1);
  // What a trailing delimiter leaves has neither a name nor a value.
  const size_t named = options.csv.trailing_delimiter == false ? width : header ? top.UsedWidth() : 1;
  while (inference && inference->schema.size() > named && inference->empty.back()) {
    inference->schema.pop_back();
    inference->empty.pop_back();
  }
  if (!inference) return std::nullopt;
  // The left border of a drawn table.
  if (header && top.text.starts_with('|') && inference->schema.size() > 1 && inference->empty.front()) {
    inference->schema.erase(inference->schema.begin());
  }
  if (width == 1 && !options.csv.delimiter && IsMostlyAligned(reading->sample)) {
    inference->remarks.push_back(fmt::format(
        "line {}: the lines have no regular number of fields, and are read as one column; a pattern can cut them up",
        top.line + 1));
  }
  return inference;
}

}  // namespace tailrace
