#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace tailrace {

struct FileEvent {
  enum class Kind : uint8_t {
    kWritten,
    kCreated,
    kRenamed,
    kRemoved,
    kRearranged,  // Paths may lead elsewhere now, or to files with other permissions.
    kMissed,      // Anything may have happened.
  };
  Kind kind;
  std::string path;
  std::string old_path;
};

// Tells what happens to files, so that nobody has to poll them.
class FileWatch {
 public:
  virtual ~FileWatch() = default;
  // The files in each folder that a glob can match in, and the way to those folders, as far as it exists now.
  virtual void AddFolders(const std::string& pattern) = 0;
  // The file wherever it goes, and any symbolic links on the way to it.
  virtual void AddFile(const std::string& path) = 0;
  virtual void WakeWithin(int64_t microseconds) = 0;
  // In order.
  virtual std::vector<FileEvent> TakeEvents() = 0;
  // Readable from an event or a wake-up until TakeEvents.
  virtual int Descriptor() const = 0;
};

std::unique_ptr<FileWatch> WatchLocalFiles();

// Whether a path or a glob names `path`, which need not exist.
bool MatchesGlob(const std::string& pattern, const std::string& path);

}  // namespace tailrace
