#pragma once

#include <string>
#include <vector>

#include "base/time_zone.h"
#include "data/batch.h"

// The sqllogictest format.
namespace tailrace {

// Lines up to a blank one.
struct SltRecord {
  size_t line = 0;
  std::vector<std::string> words;     // Of its first line.
  std::string body;                   // The lines after that, up to "----".
  std::vector<std::string> expected;  // The lines after "----".

  // The first line from its word number `index` on.
  std::string WordsFrom(size_t index) const;
};

// Without comments, and without the records that `skipif` and `onlyif` rule out.
std::vector<SltRecord> ParseSlt(std::string_view text);

using SltRow = std::vector<std::string>;

// `types` has a letter for each column: I prints a number whole, R with three places, and any other as it is.
SltRow FormatSltRow(const Batch& batch, size_t row, std::string_view types, const TimeZone& zone);

// Whether the rows are what `expected` says: a row a line, a value a line, or "N values hashing to MD5".
bool MatchesSlt(std::vector<SltRow> rows, std::vector<std::string> expected, std::string_view sort_mode);

}  // namespace tailrace
