#include "formats/decoder.h"

#include <algorithm>

#include "base/text.h"
#include "formats/cells.h"
#include "formats/csv_layout.h"
#include "formats/json_layout.h"
#include "formats/line_formats.h"

namespace tailrace {
namespace {

// The size of the lines that `skip_rows` passes over, or nothing if they are not all there yet.
std::optional<size_t> SkippedBytes(std::string_view head, bool at_end, const FormatOptions& options) {
  size_t size = 0;
  for (int64_t left = options.skip_rows.value_or(0); left > 0; --left) {
    size = head.find('\n', size);
    if (size++ == std::string_view::npos) return at_end ? std::optional(head.size()) : std::nullopt;
  }
  return size;
}

// Programs write numbers with a point and without groups, so that 1,2 is a list. A pattern may read any kind of text.
void PresumeNumbers(FormatOptions& options) {
  Spelling& spelling = options.spelling;
  // The numbers of JSON have a point, whatever its strings have.
  if (options.format == Format::kJson) spelling.SetMark(DecimalMark::kPoint);
  if (options.format != Format::kLogfmt && options.format != Format::kAccessLog) return;
  if (spelling.states_mark || spelling.thousands) return;
  spelling.SetMark(DecimalMark::kPoint);
  spelling.thousands = '\0';
}

std::optional<FileLayout> ReadLayoutOfKeys(const Block& head, bool at_end, FormatOptions options,
                                           const Schema& schema) {
  PresumeNumbers(options);
  const auto read = [head, at_end](const Schema& columns, const FormatOptions& given) {
    return given.format == Format::kJson ? ReadJsonLayout(head, at_end, given, columns)
                                         : ReadLineLayout(head, at_end, given, columns);
  };
  std::optional<FileLayout> layout = read(schema, options);
  if (!layout) return std::nullopt;
  layout->options = std::move(options);
  layout->make = [read](const Schema& columns, const FormatOptions& given) { return read(columns, given)->decoder; };
  return layout;
}

}  // namespace

void Decoded::Note(std::string_view topic, int64_t line, std::string_view text) {
  const auto known = std::ranges::find(remarks, topic, &Remark::topic);
  if (known == remarks.end()) {
    remarks.push_back({std::string(topic), line, std::string(text)});
  } else if (line < known->line) {
    *known = {std::string(topic), line, std::string(text)};
  }
}

std::optional<FileLayout> ReadLayout(std::string_view head, bool at_end, const FormatOptions& options,
                                     const Schema& schema) {
  const std::optional<size_t> skipped = SkippedBytes(head, at_end, options);
  if (!skipped) return std::nullopt;
  const Block block = PaddedCopy(head.substr(*skipped));
  std::optional<FileLayout> layout = options.format == Format::kCsv ? ReadCsvLayout(block, at_end, options, schema)
                                                                    : ReadLayoutOfKeys(block, at_end, options, schema);
  if (!layout) return std::nullopt;
  layout->preamble_bytes += *skipped;
  layout->preamble_lines += options.skip_rows.value_or(0);
  for (Remark& remark : layout->remarks) remark.line += options.skip_rows.value_or(0);
  return layout;
}

std::optional<Inference> InferSchema(std::string_view head, bool at_end, FormatOptions& options) {
  const std::optional<size_t> skipped = SkippedBytes(head, at_end, options);
  if (!skipped) return std::nullopt;
  const Block block = PaddedCopy(head.substr(*skipped));
  if (options.format == Format::kCsv) return InferCsvSchema(block, at_end, options);
  PresumeNumbers(options);
  std::optional<Schema> schema = options.format == Format::kJson ? InferJsonSchema(block, at_end, options)
                                                                 : InferLineSchema(block, at_end, options);
  return schema ? std::optional(Inference{std::move(*schema)}) : std::nullopt;
}

std::optional<Format> GuessFormat(std::string_view head, bool at_end, const FormatOptions& options) {
  const std::optional<size_t> skipped = SkippedBytes(head, at_end, options);
  if (!skipped) return std::nullopt;
  head.remove_prefix(*skipped);
  // Only the start of an object or of an array of them counts: a header may well begin with [id] or {name}.
  std::string_view rest = Trim(head);
  const auto accept = [&](char c) {
    if (!rest.starts_with(c)) return false;
    rest = Trim(rest.substr(1));
    return true;
  };
  if (accept('\x1E')) return Format::kJson;  // RFC 7464
  if (accept('[') && accept(']')) return Format::kJson;
  if (accept('{') && (accept('"') || accept('}'))) return Format::kJson;
  if (rest.empty() && !at_end) return std::nullopt;
  return GuessLineFormat(head, at_end);
}

}  // namespace tailrace
