#pragma once

#include "formats/decoder.h"

// What the start of a CSV file says about the rest. The block follows any byte order mark.
namespace tailrace {

std::optional<FileLayout> ReadCsvLayout(const Block& head, bool at_end, const FormatOptions& options,
                                        const Schema& schema);
std::optional<Schema> InferCsvSchema(const Block& head, bool at_end, FormatOptions& options);

}  // namespace tailrace
