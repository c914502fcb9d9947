#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/disk.h"

namespace tailrace {

inline constexpr int kFormatVersion = 1;
inline constexpr std::string_view kManifestFile = "checkpoint";

// The folder of --data, locked against other processes. docs/on-disk.md describes its files.
class DataFolder {
 public:
  enum class Access : uint8_t { kWrite, kRead };

  // Creates it if need be. Leaves it untouched, and throws, if it is in use, is newer, or holds something else.
  DataFolder(Disk& disk, std::string path, Access access = Access::kWrite);

  Disk& Files() const { return disk_; }
  const std::string& Path() const { return path_; }
  bool IsReadOnly() const { return access_ == Access::kRead; }

  std::string PathOf(std::string_view name) const;
  // Of a numbered file, such as journal-000007.
  static std::string NameOf(std::string_view kind, uint64_t number);
  std::string PathOf(std::string_view kind, uint64_t number) const { return PathOf(NameOf(kind, number)); }
  // Of the files of a kind, ascending.
  std::vector<uint64_t> Numbers(std::string_view kind) const;
  void Sync() const { disk_.SyncFolder(path_); }

  // A file of one frame, which is replaced atomically and durably.
  void Replace(std::string_view name, std::string_view body) const;
  std::optional<std::string> Read(std::string_view name) const;

  // The first `size` bytes of a file. Its name is durable once the target has been synced.
  void CopyTo(const DataFolder& target, std::string_view name, uint64_t size) const;

 private:
  void CheckFormat() const;
  void WriteFormat() const;

  Disk& disk_;
  std::string path_;
  Access access_;
  std::unique_ptr<FileLock> lock_;
};

}  // namespace tailrace
