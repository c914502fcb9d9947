#pragma once

#include "formats/decoder.h"

namespace tailrace {

// How the fields of one file give the columns of a schema.
struct CsvShape {
  std::vector<size_t> fields;    // For each column.
  size_t field_count = 0;        // Of a good record.
  size_t other_field_count = 0;  // Is good too.
  // The first record, if only a guess says that it is no header.
  std::optional<std::string> doubtful_record;
};

std::shared_ptr<const Decoder> MakeCsvDecoder(Schema schema, FormatOptions options, CsvShape shape);

// The first record of a file that is not blank.
struct FirstCsvRecord {
  std::string text;                // Without its line end.
  std::vector<std::string> cells;  // None if the file has no record, or its quotes are broken.
  size_t end = 0;                  // Where the next record starts.
  int64_t lines = 0;               // Line ends before that.
};

// Nothing if it has to see more.
std::optional<FirstCsvRecord> ReadFirstCsvRecord(const Block& block, char delimiter, bool at_end);

}  // namespace tailrace
