#pragma once

#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/disk.h"

namespace tailrace {

// A file of a folder sink. It is saved as base/serial.h lays it out.
struct Part {
  static auto Members(auto& self) {
    return std::tie(self.number, self.folder, self.size, self.text_size, self.opened_at);
  }

  uint64_t number = 0;
  std::string folder;      // Within the sink's. See Partitioner.
  uint64_t size = 0;       // On disk.
  uint64_t text_size = 0;  // Before packing, and with what is not on disk yet.
  int64_t opened_at = 0;
};

// The files of a folder sink. Part 7 is written as .unfinished/7, and published by renaming it to
// day=2024-01-31/part-00000007.csv. No file is kept open. Any thread may call it.
class PartFolder {
 public:
  // Makes the folder. `ending` is that of the files, with its dot.
  PartFolder(Disk& disk, std::string path, std::string ending);

  // False if another writer has the folder. The lock lasts as long as this does.
  bool TryLock();

  // The paths of the parts that are published, of any format.
  std::vector<std::string> ListPublished() const;
  static uint64_t NumberIn(std::string_view path);
  void RemovePublished() const;

  // Adds to the part's size.
  void Append(Part& part, std::span<const std::string> pieces) const;
  // Parts that have been published meanwhile are left out.
  void Sync(std::span<const uint64_t> numbers) const;
  // With `durably`, the parts are synced already, and so will their new names be.
  void Publish(std::span<const Part> parts, bool durably) const;

  bool IsUnfinished(const Part& part) const;
  bool IsPublished(const Part& part) const;
  // Cuts off what it has got since. Throws if it has less.
  void RollBack(const Part& part) const;
  void RemoveUnfinished(std::span<const Part> except) const;

 private:
  std::string UnfinishedPath(uint64_t number) const;
  std::string PublishedPath(const Part& part) const;
  void Walk(const std::string& folder, std::vector<std::string>& parts) const;

  Disk& disk_;
  std::string path_;  // Ends with a slash, as does the next.
  std::string unfinished_;
  std::string ending_;
  std::unique_ptr<FileLock> lock_;
};

}  // namespace tailrace
