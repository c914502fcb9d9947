#pragma once

#include <functional>
#include <map>

#include "connectors/file_list.h"

namespace tailrace {

// One file of a pass.
struct FileInfo {
  std::shared_ptr<const std::string> unit;  // "trips.csv line"
  FileLayout layout;
};

// A stretch of a file, which is claimed in order but may be loaded on any thread, and more than once.
struct BlockTicket {
  std::shared_ptr<const FileInfo> file;
  std::function<Block()> load;
  size_t size = 0;
  bool last = false;
  std::optional<Error> damage;  // Why the file ended too early.
  uint64_t stored_end = 0;      // How many of the file's own bytes it took to get this far.
  std::vector<Remark> remarks;  // On the files as a whole. A ticket that has any has nothing else.
};

// The format of a file, by the option, by its name, or else by its content.
struct FileFormat {
  // Nothing if it takes more of the content to tell.
  std::optional<FormatOptions> For(std::string_view path, std::string_view head, bool at_end) const;

  FormatOptions options;
  std::optional<Format> format;
  std::optional<char> delimiter;
};

// Cuts files into blocks that end at line ends, where there are any. A plain file is cut by offsets, so that reading
// it is parallel too; pipes and packed files are read here.
class BlockSource {
 public:
  BlockSource(FileList files, FileFormat format, Schema schema)
      : files_(std::move(files)), format_(std::move(format)), schema_(std::move(schema)) {}

  // Nothing at the end, and when there is nothing yet.
  std::optional<BlockTicket> Next();
  bool Ended() const { return !stream_ && !files_.WaitDescriptor(); }
  std::optional<int> WaitDescriptor() const;

 private:
  std::optional<BlockTicket> NextOfFile();
  bool ReadHeader();
  BlockTicket NextByOffset();

  FileList files_;
  FileFormat format_;
  Schema schema_;

  std::shared_ptr<ByteStream> stream_;
  std::shared_ptr<const FileInfo> file_;  // Null until its header has been read.
  std::optional<uint64_t> offset_;        // For a file that is cut by offsets.
  uint64_t size_ = 0;
  std::map<const ByteStream*, std::shared_ptr<const FileInfo>> resting_;  // Followed files between their turns.
};

}  // namespace tailrace
