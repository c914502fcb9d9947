#pragma once

#include <algorithm>
#include <span>

#include "formats/csv_index.h"

// The records that an index describes.
namespace tailrace {

struct IndexedRecord {
  uint32_t first_field;
  uint32_t field_count;
  uint32_t begin;
  uint32_t end;  // Before CR LF.
  uint32_t line;
  CsvIndex::Fault fault;
};

// Calls `visit` for each whole record while it says true. Sets how far it got.
template <typename Visitor>
void ForEachRecord(std::string_view bytes, const CsvIndex& index, size_t& consumed, int64_t& lines, Visitor visit) {
  const uint32_t* ends = index.ends.get();
  const uint32_t* complete = index.lines.get();
  const size_t line_count = index.line_count;
  const std::span<const CsvIndex::Fault> faults = index.faults;
  uint32_t first_field = 0;
  uint32_t first_line = 0;
  bool more = true;
  for (uint32_t line = 0; line < line_count && more; ++line) {
    const uint32_t fields = complete[line];
    if (fields == CsvIndex::kQuoted) continue;
    const uint32_t begin = ends[first_field] + 1;
    uint32_t end = ends[fields];
    if (end > begin && bytes[end - 1] == '\r') --end;
    more = visit(IndexedRecord{first_field, fields - first_field, begin, end, first_line,
                               line < faults.size() ? faults[line] : CsvIndex::Fault::kNone});
    first_field = fields;
    first_line = line + 1;
  }
  const uint32_t next = ends[first_field] + 1;
  consumed = std::min<size_t>(next, bytes.size());
  lines = next > bytes.size() ? first_line - 1 : first_line;
}

// With its padding and its quotes.
inline std::string_view RawField(std::string_view bytes, const CsvIndex& index, const IndexedRecord& record,
                                 size_t field) {
  const uint32_t begin = index.ends[record.first_field + field] + 1;
  return bytes.substr(begin, std::min(index.ends[record.first_field + field + 1], record.end) - begin);
}

// Whether a field has nothing but blanks, or nothing between its quotes.
inline bool IsEmptyField(std::string_view raw, const CsvDialect& dialect) {
  raw = dialect.Unpad(raw);
  return raw.empty() || (raw.size() == 2 && dialect.IsQuoted(raw));
}

}  // namespace tailrace
