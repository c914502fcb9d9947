#include "connectors/growing_file.h"

#include <algorithm>

#include "base/error.h"
#include "connectors/compression.h"

namespace tailrace {

FileIdentity IdentityOf(const FileStatus& status) {
  return {status.identity.first, status.identity.second, status.born};
}

GrowingFile::GrowingFile(FileSystem& files, std::string path, std::unique_ptr<InputFile> file)
    : files_(files), path_(std::move(path)), file_(std::move(file)), status_(file_->Status()) {}

void GrowingFile::SetPath(const std::string& path) {
  path_ = path;
  misplaced_ = false;
}

void GrowingFile::Lose(State state) {
  state_ = state;
  Close();
}

bool GrowingFile::Reopen() {
  if (file_ || IsLost()) return IsOpen();
  try {
    file_ = files_.Open(path_);
    if (IdentityOf(file_->Status()) != IdentityOf(status_)) Close();
  } catch (const Error& error) {
    if (error.state != sqlstate::kUndefinedFile) throw;
  }
  misplaced_ = !file_;
  return IsOpen();
}

size_t GrowingFile::ReadAt(uint64_t offset, std::span<char> into) const {
  return file_ ? file_->ReadAt(offset, into) : 0;
}

bool GrowingFile::StillHolds(uint64_t offset, std::string_view bytes) const {
  std::string now(bytes.size(), '\0');
  return ReadAt(offset, now) == now.size() && now == bytes;
}

std::optional<size_t> GrowingFile::Read(std::span<char> into) {
  if (!Reopen()) return std::nullopt;
  const std::string_view bytes(into.data(), ReadAt(offset_, into));
  // Checked afterwards: a truncation between a check and the read would slip through.
  if (!StillHolds(0, head_) || !StillHolds(offset_ - tail_.size(), tail_)) Lose(State::kRewritten);
  if (IsLost() || bytes.empty()) return std::nullopt;
  if (offset_ <= head_.size() && head_.size() < offset_ + bytes.size()) {
    head_ += bytes.substr(head_.size() - offset_, kHeadBytes - head_.size());
  }
  tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), kTailBytes));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kTailBytes));
  offset_ += bytes.size();
  return bytes.size();
}

bool GrowingFile::PassOver(uint64_t size) {
  std::string tail(std::min<uint64_t>(offset_ + size, kTailBytes), '\0');
  if (!Reopen() || ReadAt(offset_ + size - tail.size(), tail) < tail.size()) return false;
  offset_ += size;
  tail_ = std::move(tail);
  return true;
}

void GrowingFile::Look() {
  if (!Reopen()) return;
  const FileStatus status = file_->Status();
  std::string head(kHeadBytes, '\0');
  head.resize(ReadAt(0, head));
  if (!head.starts_with(head_) || !StillHolds(offset_ - tail_.size(), tail_)) return Lose(State::kRewritten);
  status_ = status;
  head_.assign(head);
  if (IsPacked() && unpacked_head_.size() < kHeadBytes) UnpackHead();
}

bool GrowingFile::IsPacked() const {
  return DetectCompression(head_, /*at_end=*/false).value_or(Compression::kNone) != Compression::kNone;
}

void GrowingFile::UnpackHead() {
  // zstd gives nothing before its first block is whole.
  std::string packed(std::min<uint64_t>(status_.size, 160 << 10), '\0');
  std::string_view in(packed.data(), ReadAt(0, packed));
  std::string head(kHeadBytes, '\0');
  std::span<char> room(head);
  const std::unique_ptr<Decompressor> decompressor = Decompressor::For(*DetectCompression(head_, /*at_end=*/true));
  try {
    while (!in.empty() && !room.empty()) decompressor->Run(in, room);
    head.resize(head.size() - room.size());
  } catch (const Error&) {
    head = head_;  // Like no other file's, so that it is read and its damage is reported.
  }
  unpacked_head_ = std::move(head);
}

}  // namespace tailrace
