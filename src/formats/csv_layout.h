#pragma once

#include "formats/decoder.h"

// What the start of a CSV file says about the rest.
namespace tailrace {

std::optional<FileLayout> ReadCsvLayout(const Block& head, bool at_end, const FormatOptions& options,
                                        const Schema& schema);
std::optional<Inference> InferCsvSchema(const Block& head, bool at_end, const FormatOptions& options);

}  // namespace tailrace
