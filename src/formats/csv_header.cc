#include "formats/csv_header.h"

#include <unordered_map>

#include "base/text.h"
#include "formats/cell_reader.h"
#include "formats/inference.h"

namespace tailrace {
namespace {

using HeaderKind = SampleRecord::Kind;

constexpr size_t kMostTitles = 64;

bool IsYear(std::string_view cell) {
  cell = Trim(cell);
  return cell.size() == 4 && std::ranges::all_of(cell, IsDigit) && cell >= "1800" && cell < "2200";
}

// Years may head columns that hold something else.
bool LooksLikeNames(const CsvSample& sample, size_t index) {
  const SampleRecord& record = sample.records[index];
  for (size_t field = 0; field < record.cells.size(); ++field) {
    if (record.kinds[field] != HeaderKind::kValue) continue;
    const auto has_year = [&](const SampleRecord& other) {
      return field < other.cells.size() && IsYear(other.cells[field]);
    };
    const auto below = std::span(sample.records).subspan(index + 1);
    if (!has_year(record) || below.empty() || 2 * std::ranges::count_if(below, has_year) >= std::ssize(below))
      return false;
  }
  const size_t years = record.Count(HeaderKind::kValue);
  return record.Count(HeaderKind::kText) > 0 || years > (record.KindAt(0) == HeaderKind::kEmpty ? 0 : 1);
}

// As "red,large" is, above more rows with red and with large.
bool RecursBelow(const CsvSample& sample, size_t index) {
  const SampleRecord& record = sample.records[index];
  size_t recurring = 0;
  for (size_t field = 0; field < record.cells.size(); ++field) {
    const auto repeats = [&](const SampleRecord& other) {
      return other.text != record.text && field < other.cells.size() && other.cells[field] == record.cells[field];
    };
    const bool recurs = std::ranges::any_of(std::span(sample.records).subspan(index + 1), repeats);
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

// The fullest line of names above the first row of values.
std::optional<size_t> FindHeaderAboveValues(const CsvSample& sample) {
  const std::vector<SampleRecord>& records = sample.records;
  std::optional<size_t> best;
  for (size_t i = 0; i < std::min(records.size(), kMostTitles) && !IsRowOfValues(sample, i); ++i) {
    const SampleRecord& record = records[i];
    const bool is_last = i + 1 < records.size() && IsRowOfValues(sample, i + 1);
    if (!sample.Fits(record) || (sample.IsComment(record) && !is_last)) continue;
    if (!LooksLikeNames(sample, i) || !NamesTypedColumn(sample, record)) continue;
    // A title that a spreadsheet has padded with delimiters.
    if (record.Filled() == 1 && sample.width > 2 && i + 1 < records.size() && records[i + 1].after_gap) continue;
    // A row whose every number is missing or spoilt.
    if (i > 0 && !record.after_gap && sample.Fits(records[i - 1]) && !sample.IsComment(records[i - 1]) &&
        records[i - 1].Count(HeaderKind::kValue) > 0 && IsFull(sample, records[i - 1])) {
      continue;
    }
    const size_t to_beat = best ? records[*best].Filled() : 0;
    if (record.Filled() > to_beat || (record.Filled() == to_beat && record.after_gap && is_last)) best = i;
  }
  return best;
}

// Without a header that stands out from the rows, a line has to be set apart, or read like prose, to be a title.
size_t CountPlainTitles(const CsvSample& sample) {
  const std::vector<SampleRecord>& records = sample.records;
  size_t comments = 0;
  while (comments + 1 < records.size() && sample.IsComment(records[comments])) ++comments;
  size_t top = comments;
  bool prose = sample.width > 2 && !sample.HasTypedColumn();
  for (; top < std::min(records.size(), kMostTitles) && !IsFull(sample, records[top]); ++top) {
    const SampleRecord& record = records[top];
    if (record.Count(HeaderKind::kText) == 0 || (sample.Fits(record) && record.Count(HeaderKind::kValue) > 0))
      return comments;
    prose = prose && record.text.find_first_of(" :") != std::string_view::npos;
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
  match_by(ToLower);
  match_by(LooseName);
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
