#include "base/reaper.h"

#include <chrono>
#include <memory>
#include <system_error>
#include <thread>

// Null unless the program is linked with LeakSanitizer, which would report what is left at the end.
extern "C" [[gnu::weak]] void __lsan_do_leak_check();  // NOLINT

namespace tailrace {

void FreeInBackground(std::function<void()> free) {
  if (&__lsan_do_leak_check != nullptr) return free();
  const auto job = std::make_shared<std::function<void()>>(std::move(free));
  try {
    std::thread([job] {
      // The step that let go of the memory has output to write, and every core for that.
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      (*job)();
    }).detach();
  } catch (const std::system_error&) {
    (*job)();
  }
}

}  // namespace tailrace
