#pragma once

#include <string>

#include "data/jsonb.h"

namespace tailrace {

// Those from kSet on add the last step of the path if it is missing.
enum class JsonbEdit : uint8_t { kDelete, kReplace, kSet, kInsertBefore, kInsertAfter };

// Appends an array or an object with one change at the end of a path, whose steps are a column of text. If a step
// before the last leads nowhere, nothing changes.
void AppendEditedJsonb(std::string& out, Jsonb value, const Column& steps, JsonbEdit edit, Jsonb item);

}  // namespace tailrace
