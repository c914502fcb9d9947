#pragma once

#include <deque>
#include <set>

#include "connectors/byte_stream.h"

namespace tailrace {

// The files that a path or a glob names, in natural name order (2 before 10), with rotated logs oldest first.
std::vector<std::string> ListFiles(FileSystem& files, const std::string& pattern);
Error NoFileMatches(const std::string& pattern);

// Opens the files of one pass in turn. When following, it goes on to the files that appear later.
class FileList {
 public:
  // `first` is the first file, if it is open already.
  FileList(FileSystem& files, std::string pattern, const TextOptions& text, bool follow,
           std::unique_ptr<ByteStream> first);

  // Null if there is none, or none yet.
  std::unique_ptr<ByteStream> OpenNext();
  // For a followed file that has been read to its end: whether the writer has moved on or started it afresh.
  bool IsSuperseded(const ByteStream& current);
  // Call before looking for news, so that what happens from then on ends the next wait.
  void ForgetEvents();
  std::optional<int> WaitDescriptor() const;

 private:
  void FindNewFiles();

  FileSystem& files_;
  std::string pattern_;
  TextOptions text_;
  std::unique_ptr<ByteStream> first_;
  std::unique_ptr<FileWatch> watch_;  // Null unless following.
  bool listed_ = false;
  std::deque<std::string> waiting_;
  std::set<std::pair<uint64_t, uint64_t>> seen_;
};

}  // namespace tailrace
