#pragma once

#include <span>

#include "data/json_syntax.h"
#include "formats/decoder.h"
#include "formats/json_flat.h"

namespace tailrace {

// How the records of a file lie. A block cannot tell that by itself.
struct JsonShape {
  bool in_array = false;  // They are the elements of an array, or of several in a row. The first [ is not in any block.
  bool only_objects = true;  // Any other value is a bad record.
};

// Goes through the records of a block of JSON, however they are spread over lines. Commas between them are mere
// separators, so that a block can start at any record.
class JsonRecords {
 public:
  // Bad records, the bracket depth and how much was consumed are noted in `decoded`.
  JsonRecords(std::string_view bytes, bool at_end, JsonShape shape, Decoded& decoded)
      : bytes_(bytes), at_end_(at_end), shape_(shape), decoded_(decoded), flat_(bytes) {}

  // Moves to the next valid record. False if the block has no more.
  bool Next();

  std::string_view Text() const { return bytes_.substr(begin_, at_ - begin_); }
  // None unless the record is an object.
  std::span<const JsonMember> Members() const { return members_; }
  size_t Begin() const { return begin_; }
  size_t End() const { return at_; }
  int64_t Line() const { return first_line_; }

 private:
  enum class Found : uint8_t { kRecord, kBadRecord, kTooLittle };

  bool SkipSeparators();
  bool CloseArray();
  size_t LineEnd();
  bool TakeWholeLine();
  Found TakeValue();
  Found TakeWholeValue(size_t end);
  Found TakeBadLine(const Error& error);
  Found Reject(size_t end, const Error& error);
  Error Diagnose(JsonScanner::Outcome outcome, size_t position) const;

  std::string_view bytes_;
  bool at_end_;
  JsonShape shape_;
  Decoded& decoded_;
  FlatJsonLines flat_;

  size_t at_ = 0;
  size_t line_end_ = 0;
  uint32_t records_ = 0;

  size_t begin_ = 0;
  int64_t first_line_ = 0;
  std::vector<JsonMember> members_;

  JsonScanner scanner_{JsonDialect::kOfFiles};
  // The brackets that were open when a value failed, and why. To scan from each again would take quadratic time.
  std::vector<size_t> doomed_;
  std::optional<Error> doom_;
};

}  // namespace tailrace
