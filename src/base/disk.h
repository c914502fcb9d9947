#pragma once

#include "base/file.h"

namespace tailrace {

// After a loss of power, a file has what was written before its last Sync, and any part of the rest, or zeros.
class DiskFile : public OutputFile {
 public:
  // Once this has failed, nothing can be known of the bytes since the last call that succeeded.
  virtual void Sync() = 0;
};

// Held until it is destroyed, or the process ends.
class FileLock {
 public:
  virtual ~FileLock() = default;
};

// Files that have to outlast a crash. A name that was made, changed or removed counts only once its folder is synced.
// Any thread may call it.
class Disk : public FileSystem {
 public:
  // Writes after the first `size` bytes, and cuts off the rest. With a size of 0, the file need not exist.
  virtual std::unique_ptr<DiskFile> Append(const std::string& path, uint64_t size) = 0;
  // Atomically, and in place of any file of that name.
  virtual void Rename(const std::string& from, const std::string& to) = 0;
  // A file, or an empty folder. It need not exist.
  virtual void Remove(const std::string& path) = 0;
  // With its parents. It may exist. The new names are synced.
  virtual void MakeFolder(const std::string& path) = 0;
  // The names in a folder, sorted. None if it does not exist.
  virtual std::vector<std::string> List(const std::string& folder) = 0;
  // As DiskFile::Sync, for all that has been written to the file.
  virtual void SyncFile(const std::string& path) = 0;
  virtual void SyncFolder(const std::string& folder) = 0;
  // Null if another has the lock. It changes nothing in the folder.
  virtual std::unique_ptr<FileLock> Lock(const std::string& folder) = 0;
};

Disk& LocalDisk();

// "." for a bare name.
std::string FolderOf(const std::string& path);

}  // namespace tailrace
