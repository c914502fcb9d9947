#include "formats/csv_sample.h"

#include <map>
#include <set>

#include "base/text.h"
#include "formats/csv_records.h"
#include "formats/inference.h"
#include "formats/windows_1252.h"

namespace tailrace {
namespace {

using CellKind = SampleRecord::Kind;

double Share(size_t part, size_t all) { return all == 0 ? 0 : static_cast<double>(part) / static_cast<double>(all); }

void AddCell(std::string_view raw, const FormatOptions& options, SampleRecord& record, CsvSample& sample) {
  const CsvDialect& dialect = sample.dialect;
  const std::string_view field = dialect.HasPadding() ? dialect.Unpad(raw) : raw;
  std::string& cell = record.cells.emplace_back(field);
  const bool quoted = dialect.IsQuoted(field);
  if (quoted) cell.resize(dialect.Unescape(field.substr(1, field.size() - 2), cell.data()).size());
  if (options.spelling.may_be_windows_1252 && !IsValidUtf8(cell)) cell = FromWindows1252(cell).value_or(cell);

  const CellKind kind = Trim(cell).empty()                 ? CellKind::kEmpty
                        : options.spelling.MeansNull(cell) ? CellKind::kNullMarker
                        : LooksLikeValue(cell, options)    ? CellKind::kValue
                                                           : CellKind::kText;
  record.kinds.push_back(kind);
  if (kind == CellKind::kEmpty) return;
  sample.quoted_fields += quoted ? 1 : 0;
  sample.text_fields += kind == CellKind::kText ? 1 : 0;
  if (record.cells.size() == 1) return;
  ++sample.later_fields;
  sample.padded_fields += raw.starts_with(' ') || raw.data()[-2] == ' ' ? 1 : 0;
}

bool EndsWithTotals(std::string_view bytes) {
  bytes = bytes.substr(0, bytes.find_last_not_of(",;|\t\r\n\" ") + 1);
  const std::string last = ToLower(bytes.substr(bytes.rfind('\n') + 1));
  return last.find("total") != std::string::npos;
}

}  // namespace

bool IsTotalsLabel(std::string_view text) {
  constexpr size_t kLongest = 16;
  if (text.size() > kLongest) return false;
  const std::string word = LooseName(text);
  return word == "total" || word == "totals" || word == "grandtotal";
}

size_t SampleRecord::UsedWidth() const {
  size_t used = kinds.size();
  while (used > 0 && kinds[used - 1] == Kind::kEmpty) --used;
  return used;
}

CsvSample::CsvSample(const Block& head, bool at_end, const CsvDialect& read_as, const FormatOptions& options,
                     size_t usual_records)
    : dialect(read_as) {
  thread_local CsvIndex index;
  const std::string_view bytes = head.bytes;
  index.Build(bytes, dialect, at_end);
  // Odd quotes and a row of totals are worth a look wherever they are.
  const bool reads_all = !index.faults.empty() || (at_end && EndsWithTotals(bytes));
  size_t consumed = 0;
  int64_t lines = 0;
  bool after_gap = false;
  ForEachRecord(bytes, index, consumed, lines, [&](const IndexedRecord& found) {
    SampleRecord record{.text = bytes.substr(found.begin, found.end - found.begin), .line = found.line};
    if (dialect.IsDecoration(record.text)) return true;
    record.cells.reserve(found.field_count);
    record.kinds.reserve(found.field_count);
    const bool broken = found.fault != CsvIndex::Fault::kNone;
    for (size_t i = 0; i < found.field_count && !broken; ++i) {
      const std::string_view raw = RawField(bytes, index, found, i);
      // The # before names that blanks separate is no field.
      if (i > 0 || dialect.delimiter.run == 0 || raw != "#" || found.field_count == 1)
        AddCell(raw, options, record, *this);
    }
    record.after_gap = std::exchange(after_gap, !broken && record.Filled() == 0);
    if (!after_gap) records.push_back(std::move(record));
    return reads_all || records.size() < usual_records;
  });
  whole = at_end && consumed == bytes.size();
  Measure();
  if (NameRowNames()) Measure();
}

void CsvSample::Measure() {
  // Lines with one field do not count, so that a few rows outvote a long title. The first wins a tie.
  const auto is_hashed = [](const SampleRecord& record) { return record.text.starts_with('#'); };
  const bool all_hashed = std::ranges::all_of(records, is_hashed);
  std::map<size_t, size_t> counts;
  for (const SampleRecord& record : records) {
    if (record.cells.size() > 1 && (all_hashed || !is_hashed(record))) ++counts[record.cells.size()];
  }
  for (const SampleRecord& record : records) {
    if (counts[record.cells.size()] > counts[width]) width = record.cells.size();
  }
  const auto ending_empty = std::ranges::count_if(
      records, [&](const SampleRecord& record) { return record.cells.size() == width && record.UsedWidth() < width; });
  ends_empty = Share(ending_empty, counts[width]) >= 0.9;

  typed_columns.clear();
  std::vector<ptrdiff_t> balance(width);
  for (size_t i = records.size() / 2; i < records.size(); ++i) {
    for (size_t field = 0; field < width && Fits(records[i]); ++field) {
      const CellKind kind = records[i].KindAt(field);
      balance[field] += kind == CellKind::kValue ? 2 : kind == CellKind::kText ? -1 : 0;
    }
  }
  for (const ptrdiff_t votes : balance) typed_columns.push_back(votes > 0);
}

// R leaves the first column, which has the names of the rows, out of the header.
bool CsvSample::NameRowNames() {
  const bool by_tabs = dialect.delimiter.character == '\t';
  if (records.size() < 2 || !(by_tabs || dialect.delimiter.run > 0) || records[0].Count(CellKind::kValue) > 0)
    return false;
  const size_t fields = records[0].cells.size() + 1;
  std::set<std::string_view> names;
  for (const SampleRecord& row : std::span(records).subspan(1)) {
    const bool has_name = row.cells.size() == fields && (by_tabs || dialect.IsQuoted(row.text));
    if (!has_name || row.UsedWidth() < fields || !names.insert(row.cells[0]).second) return false;
  }
  // A title with a tab in it, or a single one, may stand above a header too.
  if (fields < 3 || records[1].after_gap || records[1].Count(CellKind::kValue) == 0) return false;
  records[0].cells.emplace(records[0].cells.begin());
  records[0].kinds.insert(records[0].kinds.begin(), CellKind::kEmpty);
  return true;
}

bool CsvSample::Fits(const SampleRecord& record) const {
  const size_t count = record.cells.size();
  return count == width || (count == width + 1 && record.UsedWidth() <= width) ||
         (count + 1 == width && ends_empty && count > 0);
}

bool CsvSample::IsComment(const SampleRecord& record) const {
  return IsPlainComment(record.text) || (record.text.starts_with('#') && !Fits(record));
}

double CsvSample::Fit(size_t from) const {
  size_t fitting = 0;
  size_t all = 0;
  for (size_t i = from; i < records.size(); ++i) {
    fitting += Fits(records[i]) ? 1 : 0;
    all += Fits(records[i]) || !IsPlainComment(records[i].text) ? 1 : 0;
  }
  return Share(fitting, all);
}

double CsvSample::Typed() const {
  size_t values = 0;
  for (const SampleRecord& record : records) values += record.Count(CellKind::kValue);
  return Share(values, values + text_fields);
}

}  // namespace tailrace
