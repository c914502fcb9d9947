#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/calendar.h"

namespace tailrace {

enum class AtEnd : uint8_t { kClose, kHold };

struct DataOptions {
  std::string folder;
  std::optional<AtEnd> at_end;  // By default, what a script declares is closed, and the rest is held.
  int64_t checkpoint_interval = 10 * kSecond;
  bool skips_replay = false;
  bool is_dry_run = false;

  // Tests change the rest.
  bool has_threads = true;
  size_t entries_per_portion = 32 << 10;
  int64_t micros_per_round = 15 * kMillisecond;  // How long the steps pause for portions of a checkpoint.
  uint64_t slack_bytes = 16 << 20;               // See StoreOptions.
};

}  // namespace tailrace
