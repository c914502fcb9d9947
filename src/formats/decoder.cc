#include "formats/decoder.h"

#include "base/text.h"
#include "formats/cells.h"
#include "formats/csv_layout.h"
#include "formats/json_layout.h"
#include "formats/line_formats.h"

namespace tailrace {

std::optional<FileLayout> ReadLayout(std::string_view head, bool at_end, const FormatOptions& options,
                                     const Schema& schema) {
  const Block block = PaddedCopy(head);
  if (IsLineFormat(options.format)) return ReadLineLayout(block, at_end, options, schema);
  return options.format == Format::kJson ? ReadJsonLayout(block, at_end, options, schema)
                                         : ReadCsvLayout(block, at_end, options, schema);
}

std::optional<Schema> InferSchema(std::string_view head, bool at_end, FormatOptions& options) {
  if (options.format == Format::kLines) return Schema{{"line", TypeId::kText}};
  const Block block = PaddedCopy(head);
  if (IsLineFormat(options.format)) return InferLineSchema(block, at_end, options);
  return options.format == Format::kJson ? InferJsonSchema(block, at_end, options)
                                         : InferCsvSchema(block, at_end, options);
}

std::optional<Format> GuessFormat(std::string_view head, bool at_end) {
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
