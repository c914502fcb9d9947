#include "base/disk.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/descriptor.h"
#include "base/file_watch.h"

namespace tailrace {
namespace {

class LocalDiskFile final : public DiskFile {
 public:
  LocalDiskFile(const std::string& path, uint64_t size)
      : path_(path),
        file_(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | (size == 0 ? O_CREAT : 0), 0666), "open", path) {
    if (ftruncate(*file_, static_cast<off_t>(size)) != 0) throw SystemError("cut", path_);
  }

  void Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t size = write(*file_, bytes.data(), bytes.size());
      if (size >= 0) {
        bytes.remove_prefix(size);
      } else if (errno != EINTR) {
        throw SystemError("write to", path_);
      }
    }
  }

  void Sync() override {
    if (fdatasync(*file_) != 0) throw SystemError("sync", path_);
  }

 private:
  std::string path_;
  OwnedDescriptor file_;
};

class OpenFolder final : public FileLock {
 public:
  explicit OpenFolder(const std::string& path)
      : descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open the folder", path) {}

  OwnedDescriptor descriptor;
};

class LocalDiskFiles final : public Disk {
 public:
  std::unique_ptr<InputFile> Open(const std::string& path) override { return files_.Open(path); }
  std::unique_ptr<OutputFile> Create(const std::string& path) override { return files_.Create(path); }
  std::optional<FileStatus> Status(const std::string& path) override { return files_.Status(path); }
  std::vector<std::string> Match(const std::string& pattern) override { return files_.Match(pattern); }
  std::unique_ptr<FileWatch> Watch() override { return files_.Watch(); }

  std::unique_ptr<DiskFile> Append(const std::string& path, uint64_t size) override {
    return std::make_unique<LocalDiskFile>(path, size);
  }

  void Rename(const std::string& from, const std::string& to) override {
    if (rename(from.c_str(), to.c_str()) != 0) throw SystemError("rename", from);
  }

  void Remove(const std::string& path) override {
    if (remove(path.c_str()) != 0 && errno != ENOENT) throw SystemError("remove", path);
  }

  void MakeFolder(const std::string& path) override {
    if (Status(path)) return;
    MakeFolder(FolderOf(path));
    if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) throw SystemError("create the folder", path);
    SyncFolder(FolderOf(path));
  }

  std::vector<std::string> List(const std::string& folder) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error && error.value() != ENOENT) throw SystemError("list", folder, error.value());
    std::ranges::sort(names);
    return names;
  }

  void SyncFile(const std::string& path) override {
    const OwnedDescriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC), "open", path);
    if (fdatasync(*file) != 0) throw SystemError("sync", path);
  }

  void SyncFolder(const std::string& folder) override {
    if (fsync(*OpenFolder(folder).descriptor) != 0) throw SystemError("sync", folder);
  }

  std::unique_ptr<FileLock> Lock(const std::string& folder) override {
    auto held = std::make_unique<OpenFolder>(folder);
    if (flock(*held->descriptor, LOCK_EX | LOCK_NB) == 0) return held;
    if (errno != EWOULDBLOCK) throw SystemError("lock", folder);
    return nullptr;
  }

 private:
  FileSystem& files_ = LocalFileSystem();
};

}  // namespace

Disk& LocalDisk() {
  static LocalDiskFiles disk;
  return disk;
}

std::string FolderOf(const std::string& path) {
  const size_t slash = path.rfind('/', path.find_last_not_of('/'));
  return slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

}  // namespace tailrace
