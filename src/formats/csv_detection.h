#pragma once

#include "formats/csv_header.h"

namespace tailrace {

struct CsvReading {
  const SampleRecord& Top() const { return sample.records[start.top]; }
  size_t FirstRow() const { return start.top + (start.header ? 1 : 0); }

  CsvSample sample;
  TableStart start;
  size_t names = 0;          // Of the schema, in the header.
  bool other_names = false;  // The top looks like a header, but has none of them and is not taken for one.
  bool has_preface = false;  // Above the sample is Excel's sep=; or a long comment.
};

// Reads the head in each dialect that the options leave open, and picks the one that makes the best table. The schema
// may be empty. Gives nothing if it has to see more, and looks at no more than it needs, so that the answer does not
// depend on how much the caller has read.
std::optional<CsvReading> DetectCsv(const Block& head, bool at_end, FormatOptions options, const Schema& schema);

// Whether it is a regular table with a header that stands out, or mostly of values. The head is not padded.
bool IsPlainlyCsv(std::string_view head, bool at_end, const FormatOptions& options);

}  // namespace tailrace
