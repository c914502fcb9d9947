#include "connectors/file_list.h"

#include <utility>

#include "base/serial.h"
#include "connectors/bookmark_search.h"
#include "connectors/file_names.h"
#include "connectors/follower.h"

namespace tailrace {

FileList::FileList(FileSystem& files, const std::string& pattern, const TextOptions& text, const Route& route,
                   bool followed)
    : files_(files), text_(text) {
  if (route.only) {
    FindOnly(pattern, route, followed);
    return;
  }
  const std::vector<std::string> paths = ListFiles(files_, pattern);
  if (paths.empty() && route.from.empty()) throw NoFileMatches(pattern);
  BookmarkSearch search(files_, pattern, text_, /*followed=*/false);
  search.Run(route.from, paths);
  for (const Trail& lost : search.Lost()) {
    if (const std::optional<Error> error = search.Complaint(lost)) throw Error(*error);
    // With no file at all, the folder may just not be mounted.
    if (!paths.empty()) new_bookmarks_[lost.partition] = "";
  }
  const SourceFolder folder(pattern);
  for (const std::string& path : paths) {
    const auto known = search.FoundFiles().find(path);
    BookmarkSearch::Found found = known == search.FoundFiles().end() ? BookmarkSearch::Found() : known->second;
    if (found.trail.from && found.trail.from->name != folder.NameOf(path)) {
      found.trail.from->name = folder.NameOf(path);
      new_bookmarks_[found.trail.partition] = ToBytes(*found.trail.from);
    }
    if (found.has_more) {
      waiting_.push_back({path, std::move(found.trail)});
    } else {
      bytes_passed_over_ += files_.Status(path).value_or(FileStatus()).size;
    }
  }
}

void FileList::FindOnly(const std::string& pattern, const Route& route, bool followed) {
  const auto known = route.from.find(*route.only);
  const Bookmarks wanted = {{*route.only, known == route.from.end() ? "" : known->second}};
  BookmarkSearch search(files_, pattern, text_, /*followed=*/false);
  // It is nearly always where it was, and a replay must not list a large folder once for each of its files.
  search.Run(wanted, {});
  search.Run(wanted, {SourceFolder(pattern).PathOf(search.Lost().front().from->name)});
  if (!search.Lost().empty()) search.Run(wanted, followed ? ListWithRotations(files_, pattern) : files_.Match(pattern));
  for (const Trail& lost : search.Lost()) {
    if (const std::optional<Error> error = search.Complaint(lost)) throw Error(*error);
  }
  for (const auto& [path, found] : search.FoundFiles()) {
    if (found.has_more) waiting_.push_back({path, found.trail});
  }
}

FileList::FileList(FileSystem& files, std::unique_ptr<Follower> follower)
    : files_(files), follower_(std::move(follower)) {}
FileList::FileList(FileSystem& files, std::unique_ptr<ByteStream> pipe) : files_(files), pipe_(std::move(pipe)) {}
FileList::FileList(FileList&&) noexcept = default;
FileList::~FileList() = default;

std::shared_ptr<ByteStream> FileList::Next() {
  if (follower_) return follower_->Next();
  if (waiting_.empty()) return std::move(pipe_);
  Waiting next = std::move(waiting_.front());
  waiting_.pop_front();
  current_ = std::move(next.trail);
  return std::make_shared<ByteStream>(next.path, files_.Open(next.path), text_);
}

Trail& FileList::CurrentTrail() { return follower_ ? follower_->CurrentTrail() : current_; }

std::vector<Remark> FileList::TakeRemarks() { return follower_ ? follower_->TakeRemarks() : std::vector<Remark>(); }

Bookmarks FileList::TakeNewBookmarks() { return follower_ ? follower_->TakeGone() : std::exchange(new_bookmarks_, {}); }

std::optional<int> FileList::WaitDescriptor() const {
  return follower_ ? std::optional(follower_->WaitDescriptor()) : std::nullopt;
}

}  // namespace tailrace
