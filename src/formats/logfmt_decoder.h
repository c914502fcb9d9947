#pragma once

#include "formats/decoder.h"

// Lines of key=value pairs, as in: level=info msg="server started" port=8080 tls
namespace tailrace {

// Nothing until the first record is whole.
std::optional<FileLayout> ReadLogfmtLayout(std::string_view head, bool at_end, const FormatOptions& options,
                                           const Schema& schema);
// A column for each key, in order of first appearance.
std::optional<Schema> InferLogfmtSchema(std::string_view head, bool at_end, const FormatOptions& options);
// False for any line that may be a record of CSV. With `is_log`, a list as a value is no sign of that.
bool IsSurelyLogfmt(std::string_view line, bool is_log);

}  // namespace tailrace
