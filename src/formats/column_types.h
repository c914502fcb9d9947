#pragma once

#include "formats/decoder.h"

namespace tailrace {

// Types for the fields of `names`, which are TEXT, from the rows of `head`. The first kSampleBytes count, and the rest
// only for columns that have no value there. Nothing if there is no row yet. `first_line` is the one after the
// preamble.
std::optional<Inference> InferTypes(Schema names, const FileLayout& layout, const Block& head, bool at_end,
                                    int64_t first_line);

}  // namespace tailrace
