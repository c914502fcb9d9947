#pragma once

#include "formats/decoder.h"

namespace tailrace {

std::shared_ptr<const Decoder> MakeJsonDecoder(Schema schema, const FormatOptions& options);
// A column for each key, in order of first appearance.
std::optional<Schema> InferJsonSchema(const Block& head, bool at_end);

}  // namespace tailrace
