#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "data/batch.h"
#include "storage/data_folder.h"
#include "storage/frame.h"

namespace tailrace {

// The rows of a retained stream, in their order. Their *positions* count from 1. They lie in append-only files named
// archive-<number>-<position of the first row>, which expire whole, the oldest first. Each frame is a block:
//
//   position of the first row | rows | size unpacked | size packed | zstd of its batches (data/batch_codec.h)
class Archive {
 public:
  struct File {
    static auto Members(auto& self) { return std::tie(self.first, self.bytes, self.ends_at); }

    uint64_t first = 0;
    uint64_t bytes = 0;
    int64_t ends_at = 0;  // Its rows are older than this.
  };

  // All that a checkpoint has of an archive.
  struct Contents {
    static auto Members(auto& self) { return std::tie(self.next, self.files); }

    uint64_t next = 1;
    std::vector<File> files;
  };

  // Its part in a checkpoint. The two functions may run on any thread, and when the archive has gone.
  struct Cut {
    Contents contents;
    std::function<void()> sync;
    std::function<void()> remove_expired;  // For when the checkpoint counts.
  };

  // In a temporary folder, which is made for the first block and goes with this.
  explicit Archive(std::optional<uint64_t> most_bytes);
  // Goes on from `contents`, and removes its other files. In a folder that is read-only, it takes no rows.
  Archive(const DataFolder& folder, uint64_t number, std::optional<uint64_t> most_bytes, Contents contents);
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  ~Archive();

  // Removes the files of the archives that `is_gone` is true of.
  static void RemoveFrom(const DataFolder& folder, const std::function<bool(uint64_t number)>& is_gone);

  // Equal if it has no rows.
  uint64_t FirstPosition() const { return contents_.files.empty() ? contents_.next : contents_.files.front().first; }
  uint64_t NextPosition() const { return contents_.next; }
  // That of the oldest file.
  std::optional<int64_t> FirstEnd() const;

  // Rows that end later than those before them start a file.
  void Append(const Batch& rows, int64_t ends_at);
  void ReplaceEnd(int64_t old_end, int64_t new_end);
  // Lets the files go that end by then.
  void ExpireUpTo(int64_t time);

  // Gives the rows that it has now from a position on, a block at a time, and at last nothing. Small batches are joined
  // up to `batch_rows`. It must not outlive the archive.
  std::function<Wave()> Read(uint64_t from, size_t batch_rows) const;

  Cut MakeCut();
  // Just after a cut.
  void CopyTo(const DataFolder& target) const;

 private:
  class Cursor;

  Archive(Disk& disk, uint64_t number, std::optional<uint64_t> most_bytes);

  std::string NameOf(const File& file) const;
  std::string PathOf(const File& file) const { return folder_ + "/" + NameOf(file); }
  void AppendEncoded(std::string_view batch, size_t rows, int64_t ends_at);
  void WriteBlock();
  void KeepToSize();
  void ExpireOldest();
  void RemoveUnneededFiles();

  Disk& disk_;
  std::string folder_;
  bool is_temporary_ = false;
  bool is_read_only_ = false;
  uint64_t number_;
  std::optional<uint64_t> most_bytes_;
  uint64_t file_bytes_;  // A file that has reached this is full.

  Contents contents_;
  std::optional<FrameWriter> writer_;  // Of the last file.
  std::string block_;                  // The latest rows, which belong to that file and are not yet written.
  uint64_t block_rows_ = 0;

  uint64_t next_at_cut_ = 1;  // A checkpoint names the files that start before this.
  std::set<std::string> unsynced_;
  std::vector<File> expired_;                             // And still on disk.
  std::shared_ptr<bool> pin_ = std::make_shared<bool>();  // Each cursor has a copy.
};

}  // namespace tailrace
