#include "runtime/memory.h"

#include <malloc.h>
#include <mimalloc.h>

#include <cstdint>
#include <latch>

// Null unless the program is linked with mimalloc.
#pragma weak mi_collect
#pragma weak mi_option_get
#pragma weak mi_option_set

namespace tailrace {

void ReturnFreeMemory(Parallel& workers) {
  if (&mi_collect == nullptr) {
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

void FreeEagerly(const std::function<void()>& free) {
#if MI_MALLOC_VERSION >= 200 && MI_MALLOC_VERSION < 210
  if (&mi_option_set != nullptr) {
    const long delay = mi_option_get(mi_option_decommit_delay);
    mi_option_set(mi_option_decommit_delay, 0);
    free();
    return mi_option_set(mi_option_decommit_delay, delay);
  }
#endif
  free();
}

}  // namespace tailrace
