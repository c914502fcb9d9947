#pragma once

#include <functional>
#include <map>

#include "connectors/file_list.h"
#include "connectors/layout_finder.h"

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

// Cuts files into blocks that end at line ends, where there are any. A plain file is cut by offsets, so that reading
// it is parallel too; pipes and packed files are read here.
class BlockSource {
 public:
  BlockSource(FileList files, LayoutFinder layouts) : files_(std::move(files)), layouts_(std::move(layouts)) {}

  // Nothing at the end, and when there is nothing yet.
  std::optional<BlockTicket> Next();
  bool Ended() const { return !stream_ && !files_.WaitDescriptor(); }
  std::optional<int> WaitDescriptor() const;

 private:
  std::optional<BlockTicket> NextOfFile();
  bool ReadHeader();
  BlockTicket RemarksOnLayout() const;
  BlockTicket NextByOffset();

  FileList files_;
  LayoutFinder layouts_;

  std::shared_ptr<ByteStream> stream_;
  std::shared_ptr<const FileInfo> file_;  // Null until its header has been read.
  std::optional<uint64_t> offset_;        // For a file that is cut by offsets.
  uint64_t size_ = 0;
  std::map<const ByteStream*, std::shared_ptr<const FileInfo>> resting_;  // Followed files between their turns.
};

}  // namespace tailrace
