#pragma once

#include "formats/decoder.h"

namespace tailrace {

// How the fields of one file give the columns of a schema.
struct CsvShape {
  CsvDialect dialect;
  std::vector<size_t> fields;    // For each column.
  size_t field_count = 0;        // Of a good record.
  size_t other_field_count = 0;  // Is good too.
  size_t empty_from = SIZE_MAX;  // The fields that a trailing delimiter leaves.
  std::string header;            // If it is passed over wherever it comes again.
  std::string advice;            // For a record with another number of fields.
  // The first record, if only a guess says that it is no header.
  std::optional<std::string> doubtful_record;
};

std::shared_ptr<const Decoder> MakeCsvDecoder(Schema schema, FormatOptions options, CsvShape shape);

}  // namespace tailrace
