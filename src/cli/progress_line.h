#pragma once

#include <string>

#include "engine/client.h"

namespace tailrace {

// "42%  1.2 GB of 2.9 GB  8.4 M rows/s  5 s left  watermark 2024-01-01 09:30:00", with as many of the parts
// as fit the width.
std::string ProgressLine(const Headway& headway, size_t width);

}  // namespace tailrace
