#pragma once

#include <iconv.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

// What the first bytes of a file say about the rest, and the conversion of other encodings to UTF-8.
namespace tailrace {

inline constexpr std::string_view kUtf8 = "utf-8";

// The name by which iconv knows an encoding, in lower case. Nothing if it knows none like it.
std::optional<std::string> FindEncoding(std::string_view name);

// Whether the functions below need more than `head`. Never so once it could hold a whole record.
bool IsTooShortToJudge(std::string_view head);

// For a workbook, an archive and the like: what it is, and what to do.
std::optional<Error> RecogniseBinary(std::string_view head);

struct ByteOrderMark {
  std::string_view bytes;
  std::string_view encoding;
};
std::optional<ByteOrderMark> FindMark(std::string_view head);

// UTF-16 without a mark, by the zero bytes that it puts beside ASCII characters.
std::optional<std::string_view> RecogniseUtf16(std::string_view head);

// Converts to UTF-8 piece by piece. What is not valid in the encoding becomes the byte 0xFF, which UTF-8 never has, so
// that the decoder rejects just the cell that it is in.
class Transcoder {
 public:
  // The name is one that FindEncoding gives.
  explicit Transcoder(const std::string& encoding);
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  ~Transcoder();

  void Convert(std::string_view bytes, bool at_end, std::string& out);

 private:
  iconv_t iconv_;
  size_t unit_bytes_;    // How far to step over a fault without losing step with the characters after it.
  std::string pending_;  // The start of a character.
};

}  // namespace tailrace
