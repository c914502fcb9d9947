#include "formats/csv_header.h"

#include <unordered_map>

#include "base/text.h"
#include "data/number_text.h"
#include "formats/cell_reader.h"
#include "formats/inference.h"
#include "formats/time_spelling.h"

namespace tailrace {
namespace {

using HeaderKind = SampleRecord::Kind;

constexpr size_t kMostTitles = 64;

// Numbers head columns only as a series: years, or the 0, 1, 2 that pandas writes after an empty corner.
bool HasSeriesOfLabels(const CsvSample& sample, size_t index) {
  constexpr int64_t kLongestStep = 10;
  const SampleRecord& record = sample.records[index];
  std::vector<int64_t> labels;
  size_t last_field = 0;
  for (size_t field = 0; field < record.cells.size(); ++field) {
    if (record.kinds[field] != HeaderKind::kValue) continue;
    const std::optional<int64_t> label = ParseInteger(record.cells[field]);
    if (!label || *label < 0 || *label >= 2200) return false;
    labels.push_back(*label);
    last_field = field;
  }
  const auto is_year = [](std::optional<int64_t> number) { return number >= 1800 && number < 2200; };
  const bool counts = record.KindAt(0) == HeaderKind::kEmpty && labels[0] == 0;
  for (size_t i = 1; i < labels.size(); ++i) {
    const int64_t step = std::abs(labels[i] - labels[i - 1]);
    if (counts ? labels[i] != labels[i - 1] + 1 : !is_year(labels[i]) || step == 0 || step > kLongestStep) return false;
  }
  const auto has_year = [&](const SampleRecord& row) {
    return last_field < row.cells.size() && is_year(ParseInteger(row.cells[last_field]));
  };
  const auto below = std::span(sample.records).subspan(index + 1);
  if (counts) return !below.empty() && below[0].KindAt(0) != HeaderKind::kEmpty;
  return labels.size() > 1 && 2 * std::ranges::count_if(below, has_year) < std::ssize(below);
}

// Dates do so above numbers.
bool HasDatesAboveNumbers(const CsvSample& sample, size_t index) {
  if (index + 1 == sample.records.size()) return false;
  const SampleRecord& record = sample.records[index];
  const SampleRecord& next = sample.records[index + 1];
  const auto is_date = [](const std::string& cell) { return ReadTime(cell, {}).Any() && !LooksLikeNumber(cell); };
  for (size_t field = 0; field < record.cells.size(); ++field) {
    if (record.kinds[field] != HeaderKind::kValue) continue;
    if (!is_date(record.cells[field]) || next.KindAt(field) != HeaderKind::kValue || is_date(next.cells[field]))
      return false;
  }
  return record.Count(HeaderKind::kValue) > 1 || record.KindAt(0) == HeaderKind::kText;
}

bool LooksLikeNames(const CsvSample& sample, size_t index) {
  const SampleRecord& record = sample.records[index];
  if (record.Count(HeaderKind::kValue) == 0) return record.Count(HeaderKind::kText) > 0;
  return HasSeriesOfLabels(sample, index) || HasDatesAboveNumbers(sample, index);
}

// As "red,large" is, above more rows with red and with large. Once or twice is no sign: a list of columns has "name".
bool RecursBelow(const CsvSample& sample, size_t index) {
  const SampleRecord& record = sample.records[index];
  size_t recurring = 0;
  for (size_t field = 0; field < record.cells.size(); ++field) {
    const auto repeats = [&](const SampleRecord& other) {
      return other.text != record.text && field < other.cells.size() && other.cells[field] == record.cells[field];
    };
    const bool recurs = std::ranges::count_if(std::span(sample.records).subspan(index + 1), repeats) > 2;
    recurring += recurs && record.kinds[field] != HeaderKind::kEmpty ? 1 : 0;
  }
  return 2 * recurring >= record.Filled();
}

// Whether it has words where the rows have numbers or times. pandas leaves its first column without a name.
bool NamesTypedColumn(const CsvSample& sample, const SampleRecord& record) {
  for (size_t field = 0; field < sample.width; ++field) {
    const HeaderKind kind = record.KindAt(field);
    const bool named =
        kind == HeaderKind::kText || kind == HeaderKind::kValue || (kind == HeaderKind::kEmpty && field == 0);
    if (sample.typed_columns[field] && named) return true;
  }
  return false;
}

bool IsRowOfValues(const CsvSample& sample, size_t index) {
  const SampleRecord& record = sample.records[index];
  bool has_value = false;
  for (size_t field = 0; field < sample.width && sample.Fits(record); ++field) {
    if (!sample.typed_columns[field]) continue;
    if (record.KindAt(field) == HeaderKind::kText) return false;
    has_value = has_value || record.KindAt(field) == HeaderKind::kValue;
  }
  return has_value && !sample.IsComment(record) && !LooksLikeNames(sample, index);
}

bool IsFull(const CsvSample& sample, const SampleRecord& record) {
  return sample.Fits(record) && 2 * record.Filled() > sample.width - (sample.ends_empty ? 1 : 0);
}

// Whether a line of names takes the place of one above it. A row with a word among its numbers must not.
bool Outdoes(const CsvSample& sample, size_t index, const SampleRecord& above) {
  const SampleRecord& record = sample.records[index];
  if (record.Filled() < above.Filled()) return false;
  const bool heads_rows = index + 1 < sample.records.size() && IsRowOfValues(sample, index + 1);
  const bool is_below_note = above.text.starts_with('#') && above.text.find(": ") != std::string_view::npos;
  if (heads_rows && (record.after_gap || is_below_note)) return true;
  size_t named = 0;
  for (size_t field = 0; field < sample.width; ++field) {
    if (sample.typed_columns[field] && record.KindAt(field) == HeaderKind::kText) ++named;
  }
  const bool lacks_only_corner = above.KindAt(0) == HeaderKind::kEmpty && above.Filled() + 1 == record.Filled();
  const bool is_title = above.KindAt(0) != HeaderKind::kEmpty && 2 * above.Filled() <= record.Filled();
  return record.Filled() > above.Filled() && !lacks_only_corner && (is_title || named > 1);
}

// The fullest line of names above the first row of values.
std::optional<size_t> FindHeaderAboveValues(const CsvSample& sample) {
  const std::vector<SampleRecord>& records = sample.records;
  std::optional<size_t> best;
  for (size_t i = 0; i < std::min(records.size(), kMostTitles) && !IsRowOfValues(sample, i); ++i) {
    const SampleRecord& record = records[i];
    // Of comments, only the last can be the header.
    const bool is_last = i + 1 < records.size() && IsRowOfValues(sample, i + 1);
    if (!sample.Fits(record) || (sample.IsComment(record) && !is_last)) continue;
    if (!LooksLikeNames(sample, i) || !NamesTypedColumn(sample, record)) continue;
    // A title that a spreadsheet has padded with delimiters.
    if (record.Filled() == 1 && sample.width > 2 && i + 1 < records.size() && records[i + 1].after_gap) continue;
    // A row whose every number is missing or spoilt, below another row.
    const auto is_row = [&](const SampleRecord& above) {
      return IsFull(sample, above) && !sample.IsComment(above) && above.Count(HeaderKind::kValue) > 0;
    };
    if (i > 0 && !record.after_gap && is_row(records[i - 1])) continue;
    if (!best || Outdoes(sample, i, records[*best])) best = i;
  }
  return best;
}

// Without a header that stands out from the rows, a line has to be set apart, or read like prose, to be a title.
size_t CountPlainTitles(const CsvSample& sample) {
  const std::vector<SampleRecord>& records = sample.records;
  size_t comments = 0;
  while (comments + 1 < records.size() && sample.IsComment(records[comments])) ++comments;
  size_t top = comments;
  bool prose = !sample.HasTypedColumn();
  for (; top < std::min(records.size(), kMostTitles) && !IsFull(sample, records[top]); ++top) {
    const SampleRecord& record = records[top];
    if (record.Count(HeaderKind::kText) == 0 || (sample.Fits(record) && record.Count(HeaderKind::kValue) > 0))
      return comments;
    // A single column may have commas in all its values but the first.
    prose = prose && (sample.width > 2 || sample.Fits(record)) && record.KindAt(0) == HeaderKind::kText &&
            record.text.find_first_of(" :") != std::string_view::npos;
  }
  if (top == records.size() || !IsFull(sample, records[top])) return comments;
  return records[top].after_gap || prose ? top : comments;
}

}  // namespace

TableStart GuessTableStart(const CsvSample& sample) {
  if (sample.records.empty()) return {};
  if (const std::optional<size_t> header = sample.HasTypedColumn() ? FindHeaderAboveValues(sample) : std::nullopt) {
    return {*header, true};
  }
  const size_t top = CountPlainTitles(sample);
  if (!LooksLikeNames(sample, top)) return {top, false};
  return {top, sample.HasTypedColumn() ? !sample.Fits(sample.records[top]) : !RecursBelow(sample, top)};
}

std::optional<size_t> FindNamedHeader(const CsvSample& sample, const Schema& schema, const FormatOptions& options) {
  std::optional<size_t> best;
  std::tuple<size_t, bool, size_t> best_rank{schema.size() / 2, true, SIZE_MAX};
  for (size_t i = 0; i < std::min(sample.records.size(), kMostTitles) && !schema.empty(); ++i) {
    const SampleRecord& record = sample.records[i];
    const std::tuple rank(CountNames(schema, record), sample.Fits(record), record.Filled());
    if (rank > best_rank &&
        !(best && IsFull(sample, sample.records[*best]) && !sample.IsComment(sample.records[*best]))) {
      std::tie(best, best_rank) = std::tuple(i, rank);
    } else if (IsRowOfValues(sample, i) ||
               (IsFull(sample, record) && !sample.IsComment(record) && ParsesAsData(record, schema, options))) {
      break;
    }
  }
  return best;
}

std::vector<std::string> HeaderNames(const SampleRecord& header) {
  std::vector<std::string> names;
  for (const std::string& cell : header.cells) names.emplace_back(Trim(cell));
  if (!names.empty() && names[0].starts_with("# ")) names[0] = std::string(Trim(names[0].substr(1)));
  return UniqueNames(std::move(names));
}

std::vector<size_t> MatchNames(const Schema& schema, const SampleRecord& header) {
  const std::vector<std::string> names = HeaderNames(header);
  std::vector<size_t> fields(schema.size(), kNoField);
  std::vector<bool> taken(names.size());
  const auto match_by = [&](std::string (*key)(std::string_view)) {
    // A key that two free fields share tells nothing.
    std::unordered_map<std::string, size_t> free;
    for (size_t i = 0; i < names.size(); ++i) {
      if (const auto [entry, is_new] = free.try_emplace(taken[i] ? "" : key(names[i]), i); !is_new)
        entry->second = kNoField;
    }
    free.erase("");
    for (size_t column = 0; column < schema.size(); ++column) {
      const auto found = fields[column] == kNoField ? free.find(key(schema[column].name)) : free.end();
      if (found == free.end() || found->second == kNoField) continue;
      fields[column] = std::exchange(found->second, kNoField);
      taken[fields[column]] = true;
    }
  };
  match_by([](std::string_view name) { return std::string(name); });
  if (std::ranges::count(fields, kNoField) > 0) match_by(ToLower);
  if (std::ranges::count(fields, kNoField) > 0) match_by(LooseName);
  return fields;
}

size_t CountNames(const Schema& schema, const SampleRecord& header) {
  const std::vector<size_t> fields = MatchNames(schema, header);
  // An empty cell is called column3, but that is no sign of a header.
  return std::ranges::count_if(fields, [&](size_t field) { return header.KindAt(field) != HeaderKind::kEmpty; });
}

bool ParsesAsData(const SampleRecord& record, const Schema& schema, const FormatOptions& options) {
  if (record.cells.size() < schema.size()) return false;
  for (size_t i = 0; i < schema.size(); ++i) {
    if (!CanSpell(record.cells[i], schema[i].type, options)) return false;
  }
  return true;
}

}  // namespace tailrace
