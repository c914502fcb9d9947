#include "engine/serving/upload.h"

#include <xxhash.h>

#include "base/file_watch.h"
#include "base/hash.h"
#include "base/text.h"
#include "connectors/block_memory.h"

namespace tailrace {
namespace {

FileStatus StatusOfUpload(uint64_t size) { return {.identity = {UINT64_MAX, 0}, .size = size, .regular = true}; }

class UploadedFile final : public ResidentFile {
 public:
  explicit UploadedFile(std::shared_ptr<const Upload> upload) : upload_(std::move(upload)) {}

  FileStatus Status() const override { return StatusOfUpload(Size()); }
  int Descriptor() const override { return -1; }

  std::optional<size_t> Read(std::span<char> into) override {
    const size_t size = ReadAt(position_, into);
    position_ += size;
    return size;
  }

  size_t ReadAt(uint64_t offset, std::span<char> into) const override {
    return offset < Size() ? upload_->bytes.View().copy(into.data(), into.size(), offset) : 0;
  }

  Block BlockAt(uint64_t offset, size_t size) const override {
    static_assert(ByteBuffer::kPadding >= Block::kPadding);
    return size == 0 ? CopyBlock({}) : Block{upload_->bytes.View().substr(offset, size), upload_};
  }

  bool PassOver(uint64_t size) override {
    if (position_ + size > Size()) return false;
    position_ += size;
    return true;
  }

 private:
  uint64_t Size() const { return upload_->bytes.Size(); }

  std::shared_ptr<const Upload> upload_;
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

std::string WideHash(std::string_view name, std::string_view bytes) {
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits_withSeed(bytes.data(), bytes.size(), HashBytes(name)));
  return {std::begin(hash.digest), std::end(hash.digest)};
}

}  // namespace

std::unique_ptr<FileSystem> FilesOf(std::shared_ptr<const Upload> upload) {
  return std::make_unique<UploadFiles>(std::move(upload));
}

UploadKeys::Entry IdentifyUpload(const Upload& upload, const ast::Copy& copy, const Identity& identity) {
  return {WideHash(identity.user, *upload.idempotency_key), WideHash(ToLower(copy.target.text), upload.bytes.View())};
}

}  // namespace tailrace
