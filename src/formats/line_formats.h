#pragma once

#include "formats/decoder.h"

// The formats with a record to a line: lines, regex, access_log and logfmt. These are their parts of the functions in
// decoder.h, for a head without its byte order mark.
namespace tailrace {

constexpr bool IsLineFormat(Format format) { return format != Format::kCsv && format != Format::kJson; }

std::optional<FileLayout> ReadLineLayout(const Block& head, bool at_end, const FormatOptions& options,
                                         const Schema& schema);
std::optional<Schema> InferLineSchema(const Block& head, bool at_end, const FormatOptions& options);
// An access log or logfmt where there is no doubt, else CSV. Nothing until the first line is whole.
std::optional<Format> GuessLineFormat(std::string_view head, bool at_end);

}  // namespace tailrace
