#include "formats/line_formats.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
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

std::optional<Format> GuessLineFormat(std::string_view head, bool at_end, bool is_log) {
  constexpr size_t kLongestFirstLine = 64 << 10;
  head = head.substr(0, kLongestFirstLine + 1);
  const bool cut = head.size() > kLongestFirstLine;
  LineSplitter lines(head, at_end && !cut);
  if (!lines.NextRecord()) return at_end || cut ? std::optional(Format::kCsv) : std::nullopt;
  if (IsSurelyAccessLog(lines.Line(), is_log)) return Format::kAccessLog;
  if (!IsSurelyLogfmt(lines.Line(), is_log)) return Format::kCsv;
  // A table with spaces between its columns may be headed "n=10 n=20".
  const bool heads_table = lines.NextRecord() && lines.Line().find('=') == std::string_view::npos &&
                           (!lines.NextRecord() || lines.Line().find('=') == std::string_view::npos);
  return heads_table ? Format::kCsv : Format::kLogfmt;
}

std::string_view LeadingTime(std::string_view line) {
  static const RE2 kTime(R"((?:\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d|[+-]\d\d)?)"
                         R"(|(?:<\d+>)?[A-Z][a-z][a-z]  ?\d\d? \d\d:\d\d:\d\d(?:\.\d+)?)"
                         R"(|\[[^\]]*(?:\d\d:\d\d:\d\d|\d\.\d{6})[^\]]*\]) )",
                         RE2::Latin1);
  re2::StringPiece match;
  if (!kTime.Match({line.data(), line.size()}, 0, line.size(), RE2::ANCHOR_START, &match, 1)) return {};
  return line.substr(0, match.size() - 1);
}

bool StartsAsPlainLog(std::string_view head, bool at_end) {
  LineSplitter lines(head, at_end);
  if (!lines.NextRecord()) return false;
  const std::string_view time = LeadingTime(lines.Line());
  const std::string_view message = Trim(lines.Line().substr(time.size()));
  // In "12:00:00 UTC,7" the word is still part of a cell.
  const bool ends_cell = message.substr(0, message.find(' ')).find_first_of(",;|\t") != std::string_view::npos;
  return !time.empty() && !ends_cell && std::ranges::any_of(message, IsLetter);
}

}  // namespace tailrace
