#pragma once

#include "base/file.h"
#include "connectors/block_memory.h"
#include "connectors/compression.h"
#include "connectors/text_converter.h"

namespace tailrace {

// The content of one file or pipe from front to back, unpacked and converted to text. It never waits.
class ByteStream {
 public:
  // With `follow`, the end of a plain file only means that there is nothing yet.
  ByteStream(std::string path, std::shared_ptr<InputFile> file, const TextOptions& text, bool follow = false)
      : path_(std::move(path)), file_(std::move(file)), follow_(follow && file_->Status().regular), converter_(text) {}

  const std::string& Path() const { return path_; }
  const std::shared_ptr<InputFile>& File() const { return file_; }
  uint64_t FileBytesRead() const { return file_bytes_; }
  void StopFollowing() { follow_ = false; }

  // The next two are known once some text has been read.
  // Whether the encoding was stated, marked or detected, so that a byte which is not UTF-8 can only be a fault.
  bool IsUtf8ForSure() const { return converter_.KnowsEncoding(); }
  // `encoding` if it is known for sure, and `line_end` if lines end with CR, each with its value.
  std::vector<std::pair<std::string, std::string>> DetectedOptions() const { return converter_.AsOptions(); }
  // Where in a regular file the buffered text starts, if from there on the text is the file's own bytes. It reads as
  // far as it takes to tell. Not for use after TakeBlock.
  std::optional<uint64_t> OffsetInFile();

  // Reads what there is, until at least `size` bytes are buffered. False if that brought no news.
  bool Fill(size_t size);
  std::string_view Buffered() const { return buffer_; }
  void Skip(size_t size);
  // Nothing follows what is buffered.
  bool Ended() const { return ended_; }
  // Why it ended too early, if it did.
  const std::optional<Error>& Damage() const { return damage_; }

  // What is buffered and what there is to read, up to about a block, and up to a line end where that is possible.
  Block TakeBlock();

 private:
  // Gives how many bytes it wrote.
  size_t Read(std::span<char> into);
  void Unpack(std::span<char>& into);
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
  bool unpacked_all_ = false;

  TextConverter converter_;
  std::string text_;  // Converted and, from text_used_ on, not yet given out.
  size_t text_used_ = 0;

  std::string buffer_;
  uint64_t skipped_ = 0;
  Block spare_;  // Kept while input only trickles in.
  std::span<char> spare_bytes_;
  bool ended_ = false;
  std::optional<Error> damage_;
};

}  // namespace tailrace
