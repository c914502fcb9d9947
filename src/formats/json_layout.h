#pragma once

#include "formats/decoder.h"

// What the start of a JSON file says of the rest.
namespace tailrace {

// Nothing until the first record is whole.
std::optional<FileLayout> ReadJsonLayout(const Block& head, bool at_end, const FormatOptions& options,
                                         const Schema& schema);
// A column for each key, in order of first appearance. If most records are no objects, or none has a key, one column
// for the whole record. Settles `options.paths`.
std::optional<Schema> InferJsonSchema(const Block& head, bool at_end, FormatOptions& options);

}  // namespace tailrace
