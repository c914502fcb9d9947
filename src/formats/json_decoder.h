#pragma once

#include "formats/decoder.h"

namespace tailrace {

std::optional<FileLayout> ReadJsonLayout(const Block& head, bool at_end, const FormatOptions& options,
                                         const Schema& schema);
// A column for each key, in order of first appearance.
std::optional<Schema> InferJsonSchema(const Block& head, bool at_end, FormatOptions& options);

}  // namespace tailrace
