#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/byte_stream.h"
#include "connectors/connector.h"
#include "connectors/file_bookmark.h"

namespace tailrace {

// Finds the file of each bookmark: one whose text starts as the partition's did, and has what was last read where it
// was. The same inode is tried first, then the same name, then any other file. No file goes to two bookmarks.
class BookmarkSearch {
 public:
  struct Found {
    Trail trail;
    bool has_more = true;
  };

  BookmarkSearch(FileSystem& files, const std::string& pattern, TextOptions text, bool followed)
      : files_(files), folder_(pattern), text_(std::move(text)), followed_(followed) {}

  // An empty bookmark stands for the start of its partition.
  void Run(const Bookmarks& bookmarks, const std::vector<std::string>& paths);

  // By path.
  const std::map<std::string, Found>& FoundFiles() const { return found_; }
  const std::vector<Trail>& Lost() const { return lost_; }
  // Why reading cannot go on without a lost file. Nothing if all of it was read and no other file has taken its place.
  std::optional<Error> Complaint(const Trail& lost) const;

 private:
  enum class Fit : uint8_t { kOther, kShorter, kSame, kSameAndNoMore };

  std::unique_ptr<ByteStream> OpenText(const std::string& path) const;
  Fit Compare(const Trail& trail, const std::string& path) const;
  bool Claim(const Trail& trail, const std::string& path);
  void SearchByHead(const std::vector<std::string>& paths);

  FileSystem& files_;
  SourceFolder folder_;
  TextOptions text_;
  bool followed_;
  std::map<std::string, Found> found_;
  std::vector<Trail> lost_;
};

}  // namespace tailrace
