#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "formats/decoder.h"

// The step that all text formats share: from the cells of one column to its values.
namespace tailrace {

// The text of one value, inside a Block or from CellParser::Rewrite. A default-constructed one is NULL.
using Cell = std::string_view;

// The cells of one column, where each row has the same number of fields and none needs rewriting. An empty one is NULL.
struct CellGrid {
  size_t size() const { return rows; }
  Cell operator[](size_t row) const {
    const uint32_t begin = ends[row * fields] + 1;
    const uint32_t length = ends[row * fields + 1] - surplus - begin;
    return length == 0 ? Cell() : Cell(bytes + begin, length);
  }

  const char* bytes;
  const uint32_t* ends;  // Of all fields, from the one before the first cell on.
  size_t fields;
  size_t rows;
  uint32_t surplus;  // Bytes at the end of each field that are not part of it: a CR.
};

class CellParser {
 public:
  CellParser(const Block& block, const FormatOptions& options) : block_(block), options_(options) {}

  // Room for the unescaped form of `raw`, which lies in the block and is at least as long.
  char* Rewrite(std::string_view raw);
  // Spares Parse from checking each text.
  void AssumeValidUtf8(bool valid) { valid_utf8_ = valid; }

  // Fills column number `column` of the result, and adds to its bad cells.
  void Parse(std::span<const Cell> cells, Type type, size_t column, Decoded& decoded) const;
  void Parse(const CellGrid& cells, Type type, size_t column, Decoded& decoded) const;

 private:
  template <typename Cells>
  void ParseAny(const Cells& cells, Type type, size_t column, Decoded& decoded) const;

  const Block& block_;
  const FormatOptions& options_;
  bool valid_utf8_ = false;
  // Laid out like the block, so that rewritten cells need no allocator and have the same padding.
  std::shared_ptr<char[]> rewritten_;
};

// Notes where the rows of a block came from.
class RowLocator {
 public:
  explicit RowLocator(size_t expected_rows) { Resize(expected_rows); }

  void Add(size_t begin, size_t end, int64_t line) {
    if (rows_ == lines_.Size()) [[unlikely]]
      Resize(2 * rows_ + 16);
    GetRoom().Set(rows_++, begin, end, line);
  }

  // For a loop that adds no more rows than were expected, and keeps these pointers and its count in registers.
  struct Room {
    void Set(size_t row, size_t begin, size_t end, int64_t line) const {
      spans[2 * row] = static_cast<uint32_t>(begin);
      spans[2 * row + 1] = static_cast<uint32_t>(end);
      lines[row] = line;
    }

    uint32_t* spans;
    int64_t* lines;
  };
  Room GetRoom() { return {spans_.data(), lines_.MutableValues<int64_t>()}; }
  void SetRows(size_t rows) { rows_ = rows; }

  uint32_t Rows() const { return static_cast<uint32_t>(rows_); }
  // Also gives the batch its size, and its columns, none of which exists yet.
  void Finish(size_t columns, Decoded& decoded);

 private:
  void Resize(size_t capacity);

  size_t rows_ = 0;
  std::vector<uint32_t> spans_;
  Column lines_;
};

// A copy of `bytes` with the padding that a decoder needs.
Block PaddedCopy(std::string_view bytes);

}  // namespace tailrace
