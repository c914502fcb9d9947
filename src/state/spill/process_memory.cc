#include "state/spill/process_memory.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>

namespace tailrace {
namespace {

// A limit of any group above `group` holds too. In a container, only the top one may be there to see.
size_t LowestGroupLimit(const std::string& mount, std::string group, const std::string& file) {
  size_t lowest = SIZE_MAX;
  for (;; group.resize(group.rfind('/'))) {
    size_t limit = 0;
    if (std::ifstream(std::string(mount).append(group).append(file)) >> limit) lowest = std::min(lowest, limit);
    if (group.find('/') == std::string::npos) return lowest;
  }
}

}  // namespace

size_t ProcessMemory() {
  static const int descriptor = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  char text[128];
  const char* const end = text + std::max<ssize_t>(pread(descriptor, text, sizeof text, 0), 0);
  size_t pages[3] = {};  // All, the resident ones, and those of them that belong to files.
  const char* at = text;
  for (size_t& count : pages) {
    if (at < end) at = std::from_chars(at, end, count).ptr + 1;
  }
  return (pages[1] - pages[2]) * sysconf(_SC_PAGESIZE);
}

size_t AvailableMemory(const std::string& root) {
  size_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(line.find(':', line.find(':') + 1) + 1);
    if (line.starts_with("0::")) {
      memory = std::min(memory, LowestGroupLimit(root + "/sys/fs/cgroup", group, "/memory.max"));
    } else if (line.find(":memory:") != std::string::npos) {
      memory = std::min(memory, LowestGroupLimit(root + "/sys/fs/cgroup/memory", group, "/memory.limit_in_bytes"));
    }
  }
  return memory;
}

}  // namespace tailrace
