#include "connectors/file_list.h"

#include "connectors/follower.h"

namespace tailrace {

FileList::FileList(FileSystem& files, const std::string& pattern, const TextOptions& text,
                   std::unique_ptr<Follower> follower, std::unique_ptr<ByteStream> first)
    : files_(files), text_(text), first_(std::move(first)), follower_(std::move(follower)) {
  if (first_ || follower_) return;
  const std::vector<std::string> paths = ListFiles(files_, pattern);
  if (paths.empty()) throw NoFileMatches(pattern);
  waiting_.assign(paths.begin(), paths.end());
}

FileList::FileList(FileList&&) noexcept = default;
FileList::~FileList() = default;

std::shared_ptr<ByteStream> FileList::Next() {
  if (follower_) return follower_->Next();
  if (waiting_.empty()) return std::move(first_);
  const std::string path = std::move(waiting_.front());
  waiting_.pop_front();
  return std::make_shared<ByteStream>(path, files_.Open(path), text_);
}

std::vector<Remark> FileList::TakeRemarks() { return follower_ ? follower_->TakeRemarks() : std::vector<Remark>(); }

std::optional<int> FileList::WaitDescriptor() const {
  return follower_ ? std::optional(follower_->WaitDescriptor()) : std::nullopt;
}

}  // namespace tailrace
