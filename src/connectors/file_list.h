#pragma once

#include <deque>

#include "connectors/byte_stream.h"
#include "connectors/file_names.h"

namespace tailrace {

class Follower;

// Opens the files of one pass in turn. When following, it comes back to those that grow, and goes on to new ones.
class FileList {
 public:
  // `first` is the only file, if it is open already. With a `follower`, that chooses the files.
  FileList(FileSystem& files, const std::string& pattern, const TextOptions& text, std::unique_ptr<Follower> follower,
           std::unique_ptr<ByteStream> first);
  FileList(FileList&&) noexcept;
  ~FileList();

  // For when the stream before has ended or, if it is followed, has been read to its end. Null if there is none, or
  // none yet.
  std::shared_ptr<ByteStream> Next();
  // What the user should know of rotations.
  std::vector<Remark> TakeRemarks();
  // Nothing unless following.
  std::optional<int> WaitDescriptor() const;

 private:
  FileSystem& files_;
  TextOptions text_;
  std::unique_ptr<ByteStream> first_;
  std::deque<std::string> waiting_;
  std::unique_ptr<Follower> follower_;
};

}  // namespace tailrace
