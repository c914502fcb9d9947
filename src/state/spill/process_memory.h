#pragma once

#include <cstddef>
#include <string>

namespace tailrace {

// The resident bytes of this process, without those of mapped files. Zero if the system does not tell.
size_t ProcessMemory();
// The machine's memory, or the lowest limit of the control groups that the process is in. `root` is for tests.
size_t AvailableMemory(const std::string& root = "");

}  // namespace tailrace
