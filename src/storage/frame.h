#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/disk.h"
#include "base/error.h"

namespace tailrace {

// Every file of a data folder, but for FORMAT, is a row of frames:
//
//   size of the body (8 bytes) | its checksum (8) | checksum of those and of the frame's offset (4) | body
//
// The offset keeps a frame that lies within a user's text from being taken for one.
inline constexpr size_t kFrameHeaderBytes = 20;

Error Damaged(std::string_view path, std::string_view what);

class FrameWriter {
 public:
  // After the first `size` bytes of the file.
  FrameWriter(Disk& disk, const std::string& path, uint64_t size) : file_(disk.Append(path, size)), size_(size) {}

  // Gives the frame's offset. Small frames are gathered, and reach the file at Flush at the latest.
  uint64_t Write(std::string_view body);
  void Flush();
  void Sync();
  uint64_t Size() const { return size_; }

 private:
  std::unique_ptr<DiskFile> file_;
  uint64_t size_;
  std::string gathered_;
};

// Any thread may read.
class FrameReader {
 public:
  // Throws if the file is missing.
  FrameReader(FileSystem& files, std::string path);

  // Throws if the frame is not intact.
  std::string Read(uint64_t offset) const;
  std::optional<std::string> TryRead(uint64_t offset) const;
  // Whether an intact frame starts anywhere after the offset.
  bool HasFrameAfter(uint64_t offset) const;
  uint64_t Size() const { return file_->Status().size; }
  Error DamagedAt(uint64_t offset) const;

 private:
  std::string path_;
  std::unique_ptr<InputFile> file_;
};

}  // namespace tailrace
