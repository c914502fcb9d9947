#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "connectors/encoding.h"
#include "connectors/options.h"

namespace tailrace {

enum class LineEnd : uint8_t {
  kLf,  // Or CR LF. A CR alone is a character like any other.
  kCr,  // Or either of the others.
};

// What is absent is detected, file by file.
struct TextOptions {
  // From `encoding` and `line_end`.
  static TextOptions From(const Options& options);

  std::optional<std::string> encoding;
  std::optional<LineEnd> line_end;
};

// Turns each CR and CR LF into LF if the first line end outside quotes is a CR alone. It holds nothing back.
class LineEndConverter {
 public:
  explicit LineEndConverter(std::optional<LineEnd> stated) : kind_(stated) {}

  // Changes `text` from `from` on.
  void Convert(std::string& text, size_t from);
  std::optional<LineEnd> Kind() const { return kind_; }
  bool ChangedAny() const { return changed_; }

 private:
  // Gives where the first line ends, or the size.
  size_t ScanFirstLine(std::string_view text);

  std::optional<LineEnd> kind_;
  bool after_cr_ = false;  // The last byte was a CR, and has been given as LF.
  bool changed_ = false;

  size_t scanned_ = 0;
  bool is_json_ = false;
  bool quoted_ = false;
  bool quote_may_open_ = true;
};

// Turns the bytes of a file, piece by piece, into what decoders read: no byte order mark, UTF-8 unless the bytes are
// faulty, and lines that end with LF or CR LF.
class TextConverter {
 public:
  explicit TextConverter(const TextOptions& options) : encoding_(options.encoding), line_ends_(options.line_end) {}

  // Appends to `out`. Throws if the file is plainly not text.
  void Convert(std::string_view bytes, bool at_end, std::string& out);

  // Whether it has seen enough to know how to convert the rest.
  bool IsSettled() const { return judged_ && line_ends_.Kind(); }
  // The bytes from here on need no conversion.
  bool IsIdle() const { return judged_ && !transcoder_ && line_ends_.Kind() == LineEnd::kLf; }
  // Where the text starts, if all of it is the bytes as they are.
  std::optional<size_t> UnchangedFrom() const;
  bool HoldsBytes() const { return !head_.empty(); }
  bool KnowsEncoding() const { return encoding_.has_value(); }
  // The options that say what it does, if it is more than the default.
  std::vector<std::pair<std::string, std::string>> AsOptions() const;

 private:
  void Judge();

  std::optional<std::string> encoding_;
  bool judged_ = false;
  std::string head_;  // Held until it is judged.
  size_t mark_bytes_ = 0;
  std::unique_ptr<Transcoder> transcoder_;
  LineEndConverter line_ends_;
};

// A file of SQL as UTF-8.
std::string ScriptText(std::string_view bytes);

}  // namespace tailrace
