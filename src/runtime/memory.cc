#include "runtime/memory.h"

#include <malloc.h>

#include <cstdint>
#include <latch>

// Null unless the program is linked with mimalloc.
extern "C" __attribute__((weak)) void mi_collect(bool force);

namespace tailrace {

void ReturnFreeMemory(Parallel& workers) {
  if (mi_collect == nullptr) {
    malloc_trim(0);
    return;
  }
  // Each thread has to collect its own heap. While one waits for the others, it cannot take a second task.
  std::latch all_have_come(static_cast<ptrdiff_t>(workers.Threads()));
  workers.For(workers.Threads(), SIZE_MAX, [&](size_t /*task*/) {
    mi_collect(/*force=*/true);
    all_have_come.arrive_and_wait();
  });
  mi_collect(/*force=*/true);
}

}  // namespace tailrace
