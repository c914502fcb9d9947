#pragma once

#include <span>

#include "data/json_syntax.h"
#include "formats/decoder.h"
#include "formats/json_flat.h"

namespace tailrace {

// Goes through the objects of a block of JSON, however they are spread over lines. The brackets and commas of a
// top-level array count as mere separators, so that a block can start inside one.
class JsonRecords {
 public:
  // Bad records, the bracket depth and how much was consumed are noted in `decoded`.
  JsonRecords(std::string_view bytes, bool at_end, Decoded& decoded)
      : bytes_(bytes), at_end_(at_end), decoded_(decoded), flat_(bytes) {}

  // Moves to the next valid object. False if the block has no more.
  bool Next();

  std::span<const JsonMember> Members() const { return members_; }
  size_t Begin() const { return begin_; }
  size_t End() const { return at_; }
  int64_t Line() const { return first_line_; }

 private:
  enum class Found : uint8_t { kObject, kBadRecord, kTooLittle };

  bool SkipSeparators();
  size_t LineEnd();
  bool TakeWholeLine();
  Found TakeValue();
  Found TakeBadLine(const Error& error);
  Found Reject(size_t begin, size_t end, const Error& error);
  Error Diagnose(JsonScanner::Outcome outcome, size_t position) const;
  void Commit();

  std::string_view bytes_;
  bool at_end_;
  Decoded& decoded_;
  FlatJsonLines flat_;

  size_t at_ = 0;
  int opened_ = 0;  // Arrays since the last Commit. They are part of the line if that turns out to be no JSON.
  size_t line_end_ = 0;
  uint32_t objects_ = 0;

  size_t begin_ = 0;
  int64_t first_line_ = 0;
  std::vector<JsonMember> members_;

  JsonScanner scanner_;
  // The brackets that were open when a value failed, and why. To scan from each again would take quadratic time.
  std::vector<size_t> doomed_;
  std::optional<Error> doom_;
};

}  // namespace tailrace
