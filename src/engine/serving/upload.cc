#include "engine/serving/upload.h"

#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "base/file_watch.h"
#include "base/text.h"

namespace tailrace {
namespace {

FileStatus StatusOfUpload(uint64_t size) { return {.identity = {UINT64_MAX, 0}, .size = size, .regular = true}; }

class UploadedFile final : public InputFile {
 public:
  explicit UploadedFile(std::shared_ptr<const Upload> upload) : upload_(std::move(upload)) {
    for (const std::string& piece : upload_->bytes) ends_.push_back(Size() + piece.size());
  }

  FileStatus Status() const override { return StatusOfUpload(Size()); }
  int Descriptor() const override { return -1; }

  std::optional<size_t> Read(std::span<char> into) override {
    const size_t size = ReadAt(position_, into);
    position_ += size;
    return size;
  }

  size_t ReadAt(uint64_t offset, std::span<char> into) const override {
    size_t done = 0;
    for (size_t i = std::ranges::upper_bound(ends_, offset) - ends_.begin(); i < ends_.size() && done < into.size();
         ++i) {
      const std::string& piece = upload_->bytes[i];
      done += piece.copy(into.data() + done, into.size() - done, piece.size() - (ends_[i] - (offset + done)));
    }
    return done;
  }

  bool PassOver(uint64_t size) override {
    if (position_ + size > Size()) return false;
    position_ += size;
    return true;
  }

 private:
  uint64_t Size() const { return ends_.empty() ? 0 : ends_.back(); }

  std::shared_ptr<const Upload> upload_;
  std::vector<uint64_t> ends_;  // Of the pieces.
  uint64_t position_ = 0;
};

class UploadFiles final : public FileSystem {
 public:
  explicit UploadFiles(std::shared_ptr<const Upload> upload) : upload_(std::move(upload)) {}

  std::unique_ptr<InputFile> Open(const std::string& /*path*/) override {
    return std::make_unique<UploadedFile>(upload_);
  }
  std::optional<FileStatus> Status(const std::string& path) override {
    return path == upload_->name ? std::optional(UploadedFile(upload_).Status()) : std::nullopt;
  }
  std::vector<std::string> Match(const std::string& /*pattern*/) override { return {upload_->name}; }
  // COPY writes no file and follows none.
  std::unique_ptr<OutputFile> Create(const std::string& /*path*/) override { TR_UNREACHABLE(); }
  std::unique_ptr<FileWatch> Watch() override { TR_UNREACHABLE(); }

 private:
  std::shared_ptr<const Upload> upload_;
};

std::string WideHash(std::string_view name, std::span<const std::string> pieces) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  XXH3_128bits_reset_withSeed(state.get(), name.size());
  XXH3_128bits_update(state.get(), name.data(), name.size());
  for (const std::string& piece : pieces) XXH3_128bits_update(state.get(), piece.data(), piece.size());
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(state.get()));
  return {std::begin(hash.digest), std::end(hash.digest)};
}

}  // namespace

std::unique_ptr<FileSystem> FilesOf(std::shared_ptr<const Upload> upload) {
  return std::make_unique<UploadFiles>(std::move(upload));
}

UploadKeys::Entry IdentifyUpload(const Upload& upload, const ast::Copy& copy, const Identity& identity) {
  return {WideHash(identity.user, {&*upload.idempotency_key, 1}), WideHash(ToLower(copy.target.text), upload.bytes)};
}

}  // namespace tailrace
