#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/parallel.h"

namespace tailrace {

struct SpillOptions {
  std::optional<size_t> limit;  // In bytes. By default a share of the machine's memory, or of the container's.
  std::string folder;           // For it alone, and made when it is needed. Empty for a temporary one.
  bool evicts_all = false;      // For tests: whatever can go does, after every step.
};

// Keeps the process within its limit, by having containers move cold entries to disk. It outlives them.
class Spiller {
 public:
  Spiller(SpillOptions options, Parallel& workers) : options_(std::move(options)), workers_(workers) {}

  // Between steps, and between the waves with which a dataflow is loaded.
  void Relieve() {}

 private:
  SpillOptions options_;
  Parallel& workers_;
};

}  // namespace tailrace
