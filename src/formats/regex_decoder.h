#pragma once

#include "formats/decoder.h"

namespace tailrace {

// Each line in which `options.pattern` finds a match is a row, with the named groups as its cells. Both throw for a
// pattern that is malformed or names no group.
std::shared_ptr<const Decoder> MakeRegexDecoder(const Schema& schema, const FormatOptions& options);
std::optional<Schema> InferRegexSchema(std::string_view head, bool at_end, const FormatOptions& options);

}  // namespace tailrace
