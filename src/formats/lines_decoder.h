#pragma once

#include "formats/decoder.h"

namespace tailrace {

// Each line, blank or not, is the one cell of a row.
std::shared_ptr<const Decoder> MakeLinesDecoder(const Schema& schema, const FormatOptions& options);

}  // namespace tailrace
