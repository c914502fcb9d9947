#pragma once

#include <string>
#include <vector>

#include "formats/decoder.h"

namespace tailrace {

// A record near the start of a file that has something in it.
struct SampleRecord {
  enum class Kind : uint8_t { kEmpty, kNullMarker, kValue, kText };

  size_t Count(Kind kind) const { return std::ranges::count(kinds, kind); }
  size_t Filled() const { return kinds.size() - Count(Kind::kEmpty); }
  // Up to the last cell that is not empty.
  size_t UsedWidth() const;
  Kind KindAt(size_t field) const { return field < kinds.size() ? kinds[field] : Kind::kEmpty; }

  std::string_view text;           // Without its line end.
  std::vector<std::string> cells;  // None if its quotes are broken.
  std::vector<Kind> kinds;
  int64_t line = 0;
  bool after_gap = false;  // An empty row is above it.
};

// The first records of a file as one dialect reads them, and how much like a table that looks.
struct CsvSample {
  CsvSample(const Block& head, bool at_end, const CsvDialect& read_as, const FormatOptions& options,
            size_t usual_records);

  // Whether it has the usual number of fields, give or take a trailing delimiter.
  bool Fits(const SampleRecord& record) const;
  bool IsComment(const SampleRecord& record) const;
  // The share of records that fit, from one on.
  double Fit(size_t from = 0) const;
  // The share of cells that are numbers, times or booleans.
  double Typed() const;
  bool HasTypedColumn() const { return std::ranges::count(typed_columns, true) > 0; }

  CsvDialect dialect;
  std::vector<SampleRecord> records;
  bool whole = false;  // They are all that the file has.
  size_t width = 1;
  bool ends_empty = false;          // Nearly all records of that width do.
  std::vector<bool> typed_columns;  // Judged away from the top.

  // Of the fields that are not empty.
  size_t quoted_fields = 0;
  size_t text_fields = 0;
  size_t later_fields = 0;  // Not the first of their record.
  size_t padded_fields = 0;

 private:
  void Measure();
  bool NameRowNames();
};

// Whether the line is a comment under any dialect. #id and #ff0000 are not.
inline bool IsPlainComment(std::string_view line) {
  return line.starts_with('#') && (line.size() == 1 || line[1] == '#' || line[1] == ' ' || line[1] == '\r');
}

// Whether the text is what a spreadsheet calls its last row.
bool IsTotalsLabel(std::string_view text);

}  // namespace tailrace
