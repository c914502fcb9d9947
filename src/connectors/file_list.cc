#include "connectors/file_list.h"

#include <algorithm>

#include "base/text.h"
#include "data/number_text.h"

namespace tailrace {
namespace {

// Numbers are padded so that they sort by value. For app.log.3.gz it is app.log, then -3.
std::pair<std::string, int64_t> SortKeyOf(std::string_view path) {
  TakeCompressionEnding(path);
  int64_t age = 0;
  const size_t dot = path.rfind('.');
  if (const std::string_view ending = path.substr(dot + 1);
      dot != std::string_view::npos && ToLower(path.substr(0, dot)).ends_with("log") && ending.size() <= 4 &&
      !ending.empty() && std::ranges::all_of(ending, IsDigit)) {
    age = *ParseInteger(ending) + 1;
    path = path.substr(0, dot);
  }
  std::string key;
  for (size_t i = 0; i < path.size(); ++i) {
    if (IsDigit(path[i]) && (i == 0 || !IsDigit(path[i - 1]))) {
      const size_t digits = std::min(path.find_first_not_of("0123456789", i), path.size()) - i;
      key.append(24 - std::min<size_t>(digits, 24), '0');
    }
    key += path[i];
  }
  return {key, -age};
}

bool IsPackedRotation(std::string_view path) {
  return SortKeyOf(path).second != 0 && TakeCompressionEnding(path) != Compression::kNone;
}

std::string FolderOf(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

}  // namespace

std::vector<std::string> ListFiles(FileSystem& files, const std::string& pattern) {
  std::vector<std::pair<std::pair<std::string, int64_t>, std::string>> keyed;
  for (const std::string& path : files.Match(pattern)) keyed.emplace_back(SortKeyOf(path), path);
  std::sort(keyed.begin(), keyed.end());
  std::vector<std::string> paths;
  paths.reserve(keyed.size());
  for (auto& [key, path] : keyed) paths.push_back(std::move(path));
  return paths;
}

Error NoFileMatches(const std::string& pattern) {
  if (pattern.find_first_of("*?[") != std::string::npos) {
    return {sqlstate::kUndefinedFile, "no file matches \"{}\"", pattern};
  }
  return {sqlstate::kUndefinedFile, "file \"{}\" does not exist", pattern};
}

FileList::FileList(FileSystem& files, std::string pattern, const TextOptions& text, bool follow,
                   std::unique_ptr<ByteStream> first)
    : files_(files), pattern_(std::move(pattern)), text_(text), first_(std::move(first)) {
  if (first_) return;
  if (follow) {
    watch_ = files_.Watch();
    watch_->Add(FolderOf(pattern_.substr(0, pattern_.find_first_of("*?[{"))));
    return;
  }
  const std::vector<std::string> paths = ListFiles(files_, pattern_);
  if (paths.empty()) throw NoFileMatches(pattern_);
  waiting_.assign(paths.begin(), paths.end());
}

// By identity, so that a file that is renamed is not read twice.
void FileList::FindNewFiles() {
  std::set<std::pair<uint64_t, uint64_t>> present;
  for (const std::string& path : ListFiles(files_, pattern_)) {
    const std::optional<FileStatus> status = files_.Status(path);
    if (!status || !present.insert(status->identity).second || seen_.contains(status->identity)) continue;
    // A rotated log that is packed while we follow is a copy of what has been read.
    if (!listed_ || !IsPackedRotation(path)) waiting_.push_back(path);
  }
  listed_ = true;
  seen_ = std::move(present);  // The identity of a deleted file may be given to a new one.
}

std::unique_ptr<ByteStream> FileList::OpenNext() {
  if (first_) return std::move(first_);
  if (watch_ && waiting_.empty()) FindNewFiles();
  if (waiting_.empty()) return nullptr;
  const std::string path = std::move(waiting_.front());
  waiting_.pop_front();
  if (watch_) {
    watch_->Add(FolderOf(path));
    watch_->Add(path);
  }
  return std::make_unique<ByteStream>(path, files_.Open(path), text_, watch_ != nullptr);
}

bool FileList::IsSuperseded(const ByteStream& current) {
  if (!watch_) return false;
  const FileStatus status = current.File()->Status();
  if (status.regular && status.size < current.FileBytesRead()) seen_.erase(status.identity);
  if (waiting_.empty()) FindNewFiles();
  return !waiting_.empty();
}

void FileList::ForgetEvents() {
  if (watch_) watch_->ForgetEvents();
}

std::optional<int> FileList::WaitDescriptor() const {
  return watch_ ? std::optional(watch_->Descriptor()) : std::nullopt;
}

}  // namespace tailrace
