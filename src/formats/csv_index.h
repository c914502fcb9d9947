#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "formats/csv_dialect.h"

namespace tailrace {

// Where the fields and records of a block of CSV end.
//
//   bytes:   a,b\n"c\nd",e\n
//   ends:    -1  1 3  9 11       field i lies between ends[i] and ends[i + 1]
//   lines:   2  kQuoted  4       how many fields are complete after each line
struct CsvIndex {
  static constexpr uint32_t kQuoted = 0;  // The line ends inside a quoted field.

  // A line whose quotes make no sense is indexed as one field.
  enum class Fault : uint8_t { kNone, kNeverClosed, kTextAfterQuote };

  // A quote is special only at the start of a field. `bytes` is padded as a Block is. With `at_end`, a last line
  // without a line end is indexed as if it had one.
  void Build(std::string_view bytes, const CsvDialect& dialect, bool at_end);

  // The two halves of Build, each for an index that has room. The first is the fast one. It knows only RFC 4180,
  // and says false if a quote stands anywhere but around a field.
  bool BuildWithSimd(std::string_view bytes, char delimiter);
  void BuildByteByByte(std::string_view bytes, const CsvDialect& dialect, bool at_end);

  std::unique_ptr<uint32_t[]> ends;
  std::unique_ptr<uint32_t[]> lines;
  size_t capacity = 0;
  size_t field_count = 0;
  size_t line_count = 0;
  std::vector<Fault> faults;  // For each line, up to the last that has one.
  bool has_quotes = false;    // False only if there are none.
  bool is_ascii = false;      // True only if it is.
  bool ends_quoted = false;
};

}  // namespace tailrace
