#pragma once

#include <cstdint>

#include "formats/json_object.h"

namespace tailrace {

// Writes the position of each quote, backslash and control character, and says how many there are. `bytes` is padded
// as a Block is, and `marks` has room for 64 more than its size.
size_t FindJsonMarks(std::string_view bytes, uint32_t* marks, bool& is_ascii);

// The fast path for the usual line of JSON: an object with no nesting and no escapes. Starting simdjson afresh for each
// short record costs more than reading it, so the quotes of the whole block are found at once and a record hops from
// one to the next. A thread has one of these at a time.
class FlatJsonLines {
 public:
  explicit FlatJsonLines(std::string_view bytes);

  // If the line from `at`, where there is a brace, is just such an object, splits it and gives its end, which is at
  // the CR or LF. Gives 0 for any other text, valid or not. `at` never goes back.
  size_t Split(size_t at, std::vector<JsonMember>& members);

 private:
  std::string_view bytes_;
  const uint32_t* next_;
  const uint32_t* end_;
};

}  // namespace tailrace
