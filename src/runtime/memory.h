#pragma once

#include "base/parallel.h"

namespace tailrace {

// Gives the system back the memory that the allocator holds but nothing uses. It takes time in proportion to all memory
// in use, so it is for after a good deal has been freed.
void ReturnFreeMemory(Parallel& workers);

}  // namespace tailrace
