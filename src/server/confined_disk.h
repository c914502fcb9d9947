#pragma once

#include <string>
#include <vector>

#include "base/disk.h"

namespace tailrace {

// The local disk, as far as it lies under some folders. A path counts by where it leads, through any `..` and symbolic
// links. Status and globs do not see what is outside, and all else throws kNotAllowed.
class ConfinedDisk final : public Disk {
 public:
  // The folders have to exist. `secrets` are files and folders that are out of reach even under them.
  ConfinedDisk(const std::vector<std::string>& folders, const std::vector<std::string>& secrets);

  std::unique_ptr<InputFile> Open(const std::string& path) override { return disk_.Open(Checked(path)); }
  std::unique_ptr<OutputFile> Create(const std::string& path) override { return disk_.Create(Checked(path)); }
  std::optional<FileStatus> Status(const std::string& path) override;
  std::vector<std::string> Match(const std::string& pattern) override;
  // It only tells when to look again.
  std::unique_ptr<FileWatch> Watch() override;

  std::unique_ptr<DiskFile> Append(const std::string& path, uint64_t size) override {
    return disk_.Append(Checked(path), size);
  }
  void Rename(const std::string& from, const std::string& to) override {
    disk_.Rename(CheckedName(from), CheckedName(to));
  }
  void Remove(const std::string& path) override { disk_.Remove(CheckedName(path)); }
  void MakeFolder(const std::string& path) override { disk_.MakeFolder(Checked(path)); }
  std::vector<std::string> List(const std::string& folder) override { return disk_.List(Checked(folder)); }
  void SyncFile(const std::string& path) override { disk_.SyncFile(Checked(path)); }
  void SyncFolder(const std::string& folder) override { disk_.SyncFolder(Checked(folder)); }
  std::unique_ptr<FileLock> Lock(const std::string& folder) override { return disk_.Lock(Checked(folder)); }

 private:
  enum class Verdict : uint8_t { kAllowed, kOutside, kSecret };

  Verdict Judge(const std::string& path) const;
  const std::string& Checked(const std::string& path) const;
  // For what changes the name itself, even if that is a link.
  const std::string& CheckedName(const std::string& path) const;

  Disk& disk_ = LocalDisk();
  // These are absolute and have no links in them.
  std::vector<std::string> folders_;
  std::vector<std::string> secrets_;
};

}  // namespace tailrace
