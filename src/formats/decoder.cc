#include "formats/decoder.h"

#include "base/text.h"
#include "formats/cells.h"
#include "formats/csv_layout.h"
#include "formats/json_decoder.h"
#include "formats/line_formats.h"

namespace tailrace {
namespace {

// The size of the byte order mark, or nothing if it has to see more.
std::optional<size_t> MarkSize(std::string_view head, bool at_end) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    throw Error(sqlstate::kBadEncoding, "the text is UTF-16, not UTF-8")
        .WithHint("Convert it with: iconv -f UTF-16 -t UTF-8");
  }
  if (head.starts_with(kMark)) return kMark.size();
  if (!at_end && kMark.starts_with(head)) return std::nullopt;
  return 0;
}

}  // namespace

std::optional<FileLayout> ReadLayout(std::string_view head, bool at_end, const FormatOptions& options,
                                     const Schema& schema) {
  const std::optional<size_t> mark = MarkSize(head, at_end);
  if (!mark) return std::nullopt;
  const Block block = PaddedCopy(head.substr(*mark));
  std::optional<FileLayout> layout = IsLineFormat(options.format)      ? ReadLineLayout(block, at_end, options, schema)
                                     : options.format == Format::kJson ? ReadJsonLayout(block, at_end, options, schema)
                                                                       : ReadCsvLayout(block, at_end, options, schema);
  if (layout) layout->preamble_bytes += *mark;
  return layout;
}

std::optional<Schema> InferSchema(std::string_view head, bool at_end, FormatOptions& options) {
  if (options.format == Format::kLines) return Schema{{"line", TypeId::kText}};
  const std::optional<size_t> mark = MarkSize(head, at_end);
  if (!mark) return std::nullopt;
  const Block block = PaddedCopy(head.substr(*mark));
  if (IsLineFormat(options.format)) return InferLineSchema(block, at_end, options);
  return options.format == Format::kJson ? InferJsonSchema(block, at_end, options)
                                         : InferCsvSchema(block, at_end, options);
}

std::optional<Format> GuessFormat(std::string_view head, bool at_end) {
  const std::optional<size_t> mark = MarkSize(head, at_end);
  if (!mark) return std::nullopt;
  // Only the start of an object or of an array of them counts: a header may well begin with [id] or {name}.
  std::string_view rest = Trim(head.substr(*mark));
  const auto accept = [&](char c) {
    if (!rest.starts_with(c)) return false;
    rest = Trim(rest.substr(1));
    return true;
  };
  if (accept('\x1E')) return Format::kJson;  // RFC 7464
  if (accept('[') && accept(']')) return Format::kJson;
  if (accept('{') && (accept('"') || accept('}'))) return Format::kJson;
  if (rest.empty() && !at_end) return std::nullopt;
  return GuessLineFormat(head.substr(*mark), at_end);
}

}  // namespace tailrace
