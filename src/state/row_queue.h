#pragma once

#include <string>
#include <vector>

#include <memory>
#include "base/bytes.h"
#include "data/batch.h"
#include "functions/row_evaluator.h"

namespace tailrace {

// Rows as a fixed number of words, so that any value is read without decoding the others:
//
//   the values | a byte for each that says whether it is NULL | bytes for the operator's own use
class CellFormat {
 public:
  // Only `stored` columns take room.
  CellFormat(std::vector<Type> types, std::vector<size_t> stored, size_t flags);

  size_t Words() const { return words_; }
  // Text points into the batch. The flags are zero.
  std::vector<int64_t> Pack(const Batch& batch) const;
  uint8_t* Flags(int64_t* row) const { return reinterpret_cast<uint8_t*>(row) + first_flag_; }

 private:
  friend class RowQueue;

  struct Cell {
    size_t word = 0;
    size_t null = 0;  // A byte.
    Storage storage = Storage::kInt;
  };

  std::vector<Type> types_;
  std::vector<size_t> stored_;
  std::vector<Cell> cells_;  // By column.
  std::vector<size_t> text_words_;
  size_t first_flag_;
  size_t words_;
};

// The last rows of one partition, by their positions in it.
class RowQueue {
 public:
  explicit RowQueue(const CellFormat& format) : format_(format) {}

  int64_t End() const { return end_; }

  // It copies the text of a packed row.
  void Append(const int64_t* row);
  void DropBefore(int64_t position);
  // Gives back the room for rows to come.
  void Shrink() { words_.shrink_to_fit(); }

  // Text is valid until the queue changes.
  void Read(int64_t position, size_t column, const ValueSlot& into) const {
    const int64_t* row = Row(position);
    const CellFormat::Cell& cell = format_.cells_[column];
    if (cell.storage == Storage::kText) {
      into.Set(std::string_view(text_.data() + (row[cell.word] - text_dropped_), row[cell.word + 1]));
    } else {
      std::memcpy(into.value, row + cell.word, ValueSlot::kBytes);  // The bytes after the values are there to spare.
    }
    *into.null = reinterpret_cast<const uint8_t*>(row)[cell.null] != 0;
  }
  // Of a column that is held as one, and is not NULL.
  int64_t Integer(int64_t position, size_t column) const { return Row(position)[format_.cells_[column].word]; }
  // A change to them need not be saved,
  uint8_t* Flags(int64_t position) { return format_.Flags(const_cast<int64_t*>(Row(position))); }
  // unless it is made here. It sets one to 1, and says whether that was 0.
  bool Raise(int64_t position, size_t flag);
  // Some of its stored columns, for a message.
  std::string Describe(int64_t position, std::span<const size_t> columns, std::span<const std::string> names) const;

  // As in PatchedValue. A patch is the rows that are new, and the flags that were raised in the others:
  //
  //   the first position | that of the first row here | the end | their words | where their text starts | the text |
  //   the number of flags | the position and the number of each
  void Save(ByteWriter& out) const { SaveFrom(begin_, {}, out); }
  void NoteChanges() { log_ = std::make_unique<Log>(Log{end_}); }
  bool CanPatch() const { return log_ != nullptr && log_->saved_end > begin_; }
  void SavePatch(ByteWriter& out) const { SaveFrom(log_->saved_end, log_->raised, out); }
  // Also applies a patch.
  void Restore(ByteReader& in);
  size_t CountBytes() const { return words_.capacity() * sizeof(int64_t) + text_.capacity(); }

 private:
  using Raised = std::vector<std::pair<int64_t, size_t>>;
  struct Log {
    int64_t saved_end;
    Raised raised;
  };

  void SaveFrom(int64_t from, const Raised& raised, ByteWriter& out) const;
  // Of the row's first text, in all that was ever appended.
  int64_t TextOffset(int64_t position) const;
  const int64_t* Row(int64_t position) const { return words_.data() + (position - first_stored_) * format_.words_; }

  const CellFormat& format_;
  std::vector<int64_t> words_;
  std::string text_;  // A text value is its offset in all that was ever appended here, and its size.
  int64_t text_dropped_ = 0;
  int64_t first_stored_ = 0;
  int64_t begin_ = 0;
  int64_t end_ = 0;
  std::unique_ptr<Log> log_;
};

}  // namespace tailrace
