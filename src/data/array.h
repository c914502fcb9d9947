#pragma once

#include <string>
#include <string_view>

#include "data/column.h"
#include "data/ordered_bytes.h"

// An array is held as its elements strung together, each as data/ordered_bytes.h writes it, with NULL last. So the
// empty array has no bytes, a slice is a substring, and the bytes of two arrays compare as the arrays do.
namespace tailrace {

inline constexpr std::string_view kNullElement{&ordered::kNullLast, 1};

// Builds an array, starting from an empty string. The value may be NULL. Throws if the array grows too large.
void AppendElement(std::string& array, const Column& column, size_t row);

// Walks over the elements without decoding them. Equal elements have equal bytes.
class ArrayCursor {
 public:
  ArrayCursor(std::string_view array, Type element) : rest_(array), storage_(element.GetStorage()) {}

  bool AtEnd() const { return rest_.empty(); }
  std::string_view Rest() const { return rest_; }
  std::string_view Next() {
    const std::string_view element(rest_.data(), ordered::Skip(rest_.data(), storage_));
    rest_.remove_prefix(element.size());
    return element;
  }
  // Stops at the end. Gives how many elements it passed.
  int64_t Skip(int64_t count) {
    int64_t passed = 0;
    for (; passed < count && !AtEnd(); ++passed) Next();
    return passed;
  }

 private:
  std::string_view rest_;
  Storage storage_;
};

inline int64_t ArrayLength(std::string_view array, Type element) { return ArrayCursor(array, element).Skip(INT64_MAX); }
// A row for each element.
Column ArrayElements(std::string_view array, Type element);

}  // namespace tailrace
