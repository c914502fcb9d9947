#pragma once

#include <memory>
#include <span>
#include <vector>

#include "data/text_arena.h"
#include "data/type.h"

namespace tailrace {

// Row numbers. In expressions they ascend; for Take they may come in any order and repeat.
using Selection = std::span<const uint32_t>;
using RowList = std::vector<uint32_t>;

// 0, 1, ... count - 1. Valid for the life of the process.
Selection AllRows(size_t count);

// Values of one type. Copies and slices share their memory, so a column is written only before it is handed on.
// What lies under a NULL is undefined.
class Column {
 public:
  Column() = default;
  // The values are uninitialised and none is NULL.
  Column(Type type, size_t size);

  static Column Null(Type type, size_t size = 1);
  template <typename T>
  static Column Of(Type type, const T& value) {
    Column column(type, 1);
    column.Set(0, value);
    return column;
  }
  static Column Concat(std::span<const Column> parts);

  // False for a default-constructed column, which stands in for one that nobody reads.
  bool Exists() const { return values_ != nullptr; }
  Type GetType() const { return type_; }
  size_t Size() const { return size_; }

  template <typename T>
  const T* Values() const {
    return static_cast<const T*>(values_.get());
  }
  template <typename T>
  T* MutableValues() {
    return static_cast<T*>(values_.get());
  }
  // Null if no row is NULL.
  const bool* Nulls() const { return nulls_.get(); }

  // Inside an expression, a column of one row stands for a constant: index it with `row & RowMask()`.
  uint32_t RowMask() const { return size_ == 1 ? 0 : UINT32_MAX; }
  bool IsNull(size_t row) const { return nulls_ && nulls_.get()[row & RowMask()]; }
  template <typename T>
  T Get(size_t row) const {
    return Values<T>()[row & RowMask()];
  }

  // Text is copied.
  template <typename T>
  void Set(size_t row, const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      MutableValues<std::string_view>()[row] = Arena().Copy(value);
    } else {
      MutableValues<T>()[row] = value;
    }
  }
  void SetNull(size_t row) { MutableNulls()[row] = true; }
  bool* MutableNulls();
  // this[row] = from[row] for the given rows, which are not NULL here yet.
  void CopyRows(const Column& from, Selection rows);

  TextArena& Arena();
  // Lets this column point into the text of `other`.
  void BorrowText(const Column& other);

  Column Slice(size_t begin, size_t count) const;
  Column Take(Selection rows) const;
  Column Repeat(size_t count) const;
  // With its text copied, so that keeping it does not keep an input block.
  Column Detach() const;
  // The same values under another type with the same storage.
  Column As(Type type) const;

 private:
  Type type_;
  size_t size_ = 0;
  std::shared_ptr<void> values_;
  std::shared_ptr<bool> nulls_;
  std::shared_ptr<TextArena> arena_;
};

// Three-way comparison of two values that are not NULL and have one type.
int CompareValues(const Column& a, size_t a_row, const Column& b, size_t b_row);
// Whether one can stand for the other in a deletion. NULLs can, but floats that only compare equal cannot.
bool IdenticalValues(const Column& a, size_t a_row, const Column& b, size_t b_row);

}  // namespace tailrace
