#pragma once

#include "formats/decoder.h"

namespace tailrace {

// Throws for a column that is no part of an access log.
std::shared_ptr<const Decoder> MakeAccessLogDecoder(const Schema& schema, const FormatOptions& options);
// The columns of the combined format, and those of the rarer ones that the head has.
std::optional<Schema> InferAccessLogSchema(std::string_view head, bool at_end);
// False for any line that may be a record of CSV.
bool IsSurelyAccessLog(std::string_view line, bool is_log);

}  // namespace tailrace
