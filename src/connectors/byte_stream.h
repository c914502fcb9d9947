#pragma once

#include "base/file.h"
#include "connectors/block_memory.h"
#include "connectors/compression.h"

namespace tailrace {

// The content of one file or pipe from front to back, unpacked. It never waits.
class ByteStream {
 public:
  // With `follow`, the end of a plain file only means that there is nothing yet.
  ByteStream(std::string path, std::shared_ptr<InputFile> file, bool follow)
      : path_(std::move(path)), file_(std::move(file)), follow_(follow && file_->Status().regular) {}

  const std::string& Path() const { return path_; }
  const std::shared_ptr<InputFile>& File() const { return file_; }
  // Whether the content is the file's own bytes. Known once some have been read.
  bool IsPlain() const { return !decompressor_; }
  uint64_t FileBytesRead() const { return file_bytes_; }
  void StopFollowing() { follow_ = false; }

  // Reads what there is, until at least `size` bytes are buffered. False if that brought no news.
  bool Fill(size_t size);
  std::string_view Buffered() const { return buffer_; }
  void Skip(size_t size) { buffer_.erase(0, size); }
  // Nothing follows what is buffered.
  bool Ended() const { return ended_; }
  // Why it ended too early, if it did.
  const std::optional<Error>& Damage() const { return damage_; }

  // What is buffered and what there is to read, up to about a block, and up to a line end where that is possible.
  Block TakeBlock();

 private:
  // Gives how many bytes it wrote.
  size_t Read(std::span<char> into);
  void Produce(std::span<char>& into);
  std::optional<size_t> ReadFile(std::span<char> into);
  bool RefillRaw();

  std::string path_;
  std::shared_ptr<InputFile> file_;
  bool follow_;
  uint64_t file_bytes_ = 0;
  bool file_ended_ = false;

  std::optional<Compression> compression_;
  std::unique_ptr<Decompressor> decompressor_;
  std::string raw_;  // Read from the file and, from raw_used_ on, not yet unpacked.
  size_t raw_used_ = 0;

  std::string buffer_;
  Block spare_;  // Kept while input only trickles in.
  std::span<char> spare_bytes_;
  bool ended_ = false;
  std::optional<Error> damage_;
};

}  // namespace tailrace
