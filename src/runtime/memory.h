#pragma once

#include "base/parallel.h"

namespace tailrace {

// Gives the system back the memory that the allocator holds but nothing uses. It takes time in proportion to all memory
// in use, so it is for after a good deal has been freed.
void ReturnFreeMemory(Parallel& workers);

// Runs something that frees many small objects which lie among others that stay. mimalloc 2.0 would keep their pages
// until it next uses the memory around them, whatever ReturnFreeMemory says.
void FreeEagerly(const std::function<void()>& free);

}  // namespace tailrace
