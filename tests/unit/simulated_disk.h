#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/disk.h"
#include "base/random.h"

namespace tailrace {

// A disk in memory that promises no more than Disk does. Any thread may call it. It cannot be watched.
//
//   disk.CrashAt(disk.Calls() + n);
//   try { Run(disk); } catch (const Error&) {}
//   disk.LosePower(seed);  // Or Restart, if only the process was killed.
class SimulatedDisk final : public Disk {
 public:
  // The next two are not counted and never fail. What is put is durable, with its folders.
  void Put(const std::string& path, std::string bytes);
  std::optional<std::string> Get(const std::string& path);
  // The files in a folder and below it, by path.
  std::map<std::string, std::string> FilesIn(const std::string& folder);

  // So far. Only those that change or sync something count, since a crash at any other is like one at the next.
  int64_t Calls();
  // The call that finds Calls at this number throws, and so does any call after it. A write is done in part.
  void CrashAt(int64_t call);
  bool HasCrashed();
  // Makes it work again, with all that was written. Files that were open stay dead, and locks are let go.
  void Restart();
  // Likewise, but each change of a name that was not synced is kept or forgotten, and each file keeps all, none or a
  // part of its unsynced bytes, some of them perhaps as zeros.
  void LosePower(uint64_t seed);

  // A write that would make all files together larger is done in part, and throws kDiskFull.
  void SetCapacity(uint64_t bytes);
  // Of files and folders, so far.
  int64_t Syncs();
  // The sync that finds Syncs at this number throws. A file's unsynced bytes turn to zeros, and later syncs succeed.
  void FailSync(int64_t sync);
  // The most that were open for writing at once.
  size_t MostOpenFiles();

  std::unique_ptr<InputFile> Open(const std::string& path) override;
  std::unique_ptr<OutputFile> Create(const std::string& path) override { return Append(path, 0); }
  std::optional<FileStatus> Status(const std::string& path) override;
  std::vector<std::string> Match(const std::string& pattern) override;
  std::unique_ptr<FileWatch> Watch() override;
  std::unique_ptr<DiskFile> Append(const std::string& path, uint64_t size) override;
  void Rename(const std::string& from, const std::string& to) override;
  void Remove(const std::string& path) override;
  void MakeFolder(const std::string& path) override;
  std::vector<std::string> List(const std::string& folder) override;
  void SyncFile(const std::string& path) override;
  void SyncFolder(const std::string& folder) override;
  std::unique_ptr<FileLock> Lock(const std::string& folder) override;

  // What ReadAt and Read have given, so far.
  uint64_t BytesRead();

 private:
  class Input;
  class Output;
  class Held;

  struct Node {
    uint64_t number = 0;
    bool is_folder = false;
    std::string bytes;
    std::string durable;
    size_t unchanged = 0;              // How many of the bytes have stayed as they are since the last sync.
    std::optional<int64_t> locked_in;  // The life.
  };
  using NodePtr = std::shared_ptr<Node>;
  using Names = std::map<std::string, NodePtr>;  // In a change, null removes the name.

  // The next three throw if the disk has crashed, or the caller is from an earlier life.
  std::unique_lock<std::mutex> Enter(std::optional<int64_t> life = std::nullopt);
  void Count();
  void CountSync(const std::string& path, Node* file);

  NodePtr Find(const std::string& path) const;
  NodePtr Need(const std::string& path, std::string_view action) const;
  NodePtr NewNode(bool is_folder);
  std::vector<std::string> NamesIn(const std::string& folder) const;
  static FileStatus StatusOf(const Node& node);
  void Change(const Names& change);
  void MakeDurableFolder(const std::string& path);
  void Write(Node& file, const std::string& path, std::string_view bytes);
  static void Tear(Node& file, Random& random);

  std::mutex mutex_;
  NodePtr root_ = std::make_shared<Node>(Node{.is_folder = true});
  Names names_;
  Names durable_names_;
  std::vector<Names> unsynced_;  // Each is atomic.
  uint64_t nodes_ = 0;
  int64_t life_ = 0;
  int64_t calls_ = 0;
  int64_t syncs_ = 0;
  int64_t crash_at_ = -1;
  int64_t failing_sync_ = -1;
  bool crashed_ = false;
  uint64_t capacity_ = UINT64_MAX;
  uint64_t bytes_read_ = 0;
  size_t open_files_ = 0;
  size_t most_open_files_ = 0;
};

}  // namespace tailrace
