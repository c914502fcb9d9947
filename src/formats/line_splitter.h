#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace tailrace {

// Goes through the whole lines of a block. They end with LF or CR LF, or with the input.
class LineSplitter {
 public:
  LineSplitter(std::string_view bytes, bool at_end) : bytes_(bytes), at_end_(at_end) {}

  bool Next() {
    if (consumed_ == bytes_.size()) return false;
    const size_t end = std::min(bytes_.find('\n', consumed_), bytes_.size());
    if (end == bytes_.size() && !at_end_) return false;
    line_ = bytes_.substr(consumed_, end - consumed_);
    if (line_.ends_with('\r')) line_.remove_suffix(1);
    number_ = line_ends_;
    if (end < bytes_.size()) ++line_ends_;
    consumed_ = std::min(end + 1, bytes_.size());
    return true;
  }

  // Moves to the next line that is not blank.
  bool NextRecord() {
    while (Next()) {
      if (line_.find_first_not_of(" \t") != std::string_view::npos) return true;
    }
    return false;
  }

  // Without its line end.
  std::string_view Line() const { return line_; }
  // From 0.
  int64_t Number() const { return number_; }
  size_t Consumed() const { return consumed_; }
  int64_t LineEnds() const { return line_ends_; }

 private:
  std::string_view bytes_;
  bool at_end_;
  std::string_view line_;
  int64_t number_ = 0;
  size_t consumed_ = 0;
  int64_t line_ends_ = 0;
};

}  // namespace tailrace
