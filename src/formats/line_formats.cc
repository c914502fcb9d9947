#include "formats/line_formats.h"

#include "formats/access_log_decoder.h"
#include "formats/line_splitter.h"
#include "formats/lines_decoder.h"
#include "formats/logfmt_decoder.h"
#include "formats/regex_decoder.h"

namespace tailrace {

std::optional<FileLayout> ReadLineLayout(const Block& head, bool at_end, const FormatOptions& options,
                                         const Schema& schema) {
  switch (options.format) {
    case Format::kRegex:
      return FileLayout{MakeRegexDecoder(schema, options)};
    case Format::kAccessLog:
      return FileLayout{MakeAccessLogDecoder(schema, options)};
    case Format::kLogfmt:
      return ReadLogfmtLayout(head.bytes, at_end, options, schema);
    default:
      return FileLayout{MakeLinesDecoder(schema, options)};
  }
}

std::optional<Schema> InferLineSchema(const Block& head, bool at_end, const FormatOptions& options) {
  switch (options.format) {
    case Format::kRegex:
      return InferRegexSchema(head.bytes, at_end, options);
    case Format::kAccessLog:
      return InferAccessLogSchema(head.bytes, at_end);
    case Format::kLogfmt:
      return InferLogfmtSchema(head.bytes, at_end, options);
    default:
      return Schema{{"line", TypeId::kText}};
  }
}

std::optional<Format> GuessLineFormat(std::string_view head, bool at_end) {
  constexpr size_t kLongestFirstLine = 64 << 10;
  head = head.substr(0, kLongestFirstLine + 1);
  const bool cut = head.size() > kLongestFirstLine;
  LineSplitter lines(head, at_end && !cut);
  if (!lines.NextRecord()) return at_end || cut ? std::optional(Format::kCsv) : std::nullopt;
  if (IsSurelyAccessLog(lines.Line())) return Format::kAccessLog;
  if (!IsSurelyLogfmt(lines.Line())) return Format::kCsv;
  // A table with spaces between its columns may be headed "n=10 n=20".
  const bool heads_table = lines.NextRecord() && lines.Line().find('=') == std::string_view::npos &&
                           (!lines.NextRecord() || lines.Line().find('=') == std::string_view::npos);
  return heads_table ? Format::kCsv : Format::kLogfmt;
}

}  // namespace tailrace
