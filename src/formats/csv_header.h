#pragma once

#include "formats/csv_sample.h"

// Where the table of a file starts, and which of its fields are which columns.
namespace tailrace {

struct TableStart {
  size_t top = 0;  // The records before it are titles.
  bool header = false;
};

// From the look of the records alone. Titles are only passed over where it is plain that they are no data.
TableStart GuessTableStart(const CsvSample& sample);

// Of the records above the data, the one that has most of the schema's names, if that is more than half of them.
std::optional<size_t> FindNamedHeader(const CsvSample& sample, const Schema& schema, const FormatOptions& options);

std::vector<std::string> HeaderNames(const SampleRecord& header);

inline constexpr size_t kNoField = SIZE_MAX;
// The field of each column, or kNoField. An exact match comes first, then one that ignores case, and then one that also
// ignores spaces and punctuation.
std::vector<size_t> MatchNames(const Schema& schema, const SampleRecord& header);
size_t CountNames(const Schema& schema, const SampleRecord& header);

// Whether its first cells are values of the schema's types.
bool ParsesAsData(const SampleRecord& record, const Schema& schema, const FormatOptions& options);

}  // namespace tailrace
