#pragma once

#include "formats/cells.h"
#include "formats/line_splitter.h"

namespace tailrace {

// One block of a format with a record to a line. A decoder goes through the lines, and makes each a row or rejects it.
class LineRows : public LineSplitter {
 public:
  LineRows(const Block& block, bool at_end, const Schema& schema, const std::vector<bool>& wanted,
           const FormatOptions& options);

  // Makes the present line a row of NULLs.
  void AddRow();
  // Fills a wanted column of that row.
  void Set(size_t column, Cell cell) { cells_[column].back() = cell; }
  void Reject(Error error);

  const std::vector<size_t>& WantedColumns() const { return wanted_; }
  // The text of a quoted part of the block. Escapes that would give a NUL or no UTF-8 stay as they are written.
  Cell Unescape(std::string_view inner);

  // Parses the cells. One that equals the option `null` is NULL, and so is an empty one that is not for a text column.
  Decoded Finish();

 private:
  const Block& block_;
  const Schema& schema_;
  const FormatOptions& options_;
  std::vector<size_t> wanted_;
  std::vector<std::vector<Cell>> cells_;
  CellParser parser_;
  RowLocator rows_;
  Decoded decoded_;
};

// Where the text in double quotes that starts at `open` has its closing quote, passing over escaped ones. Else npos.
size_t FindClosingQuote(std::string_view line, size_t open);

}  // namespace tailrace
