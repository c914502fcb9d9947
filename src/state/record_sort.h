#pragma once

#include <functional>
#include <vector>

#include "state/row_format.h"

namespace tailrace {

// As SortByBytes, but it calls `now_and_then`. If that throws, the records are as they were and none is read again.
void SortByBytes(std::vector<Record*>& records, const std::function<void()>& now_and_then);

}  // namespace tailrace
