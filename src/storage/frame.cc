#include "storage/frame.h"

#include <array>
#include <cstring>
#include <utility>

#include "base/bytes.h"
#include "base/hash.h"

namespace tailrace {
namespace {

constexpr size_t kBytesToGather = 1 << 20;

struct FrameHeader {
  static FrameHeader At(const char* bytes) {
    return {LoadUnaligned<uint64_t>(bytes), LoadUnaligned<uint64_t>(bytes + 8), LoadUnaligned<uint32_t>(bytes + 16)};
  }

  // Odd, so that a stretch of zeros is no frame.
  uint32_t SealFor(uint64_t offset) const {
    return static_cast<uint32_t>(HashCombine(HashCombine(HashCombine(kHashSeed, size), checksum), offset)) | 1;
  }

  uint64_t size;
  uint64_t checksum;
  uint32_t seal;
};

}  // namespace

Error Damaged(std::string_view path, std::string_view what) {
  return Error(sqlstate::kCorrupt, "{} is damaged: {}", path, what)
      .WithHint("Restore the folder from a backup, or start again with an empty one.");
}

uint64_t FrameWriter::Write(std::string_view body) {
  const FrameHeader header{body.size(), HashBytes(body), 0};
  ByteWriter out;
  out.Put(header.size);
  out.Put(header.checksum);
  out.Put(header.SealFor(size_));
  gathered_ += out.Bytes();
  const bool is_large = body.size() >= kBytesToGather / 8;
  if (!is_large) gathered_ += body;
  if (is_large || gathered_.size() >= kBytesToGather) Flush();
  if (is_large) file_->Write(body);
  return std::exchange(size_, size_ + kFrameHeaderBytes + body.size());
}

void FrameWriter::Flush() {
  if (!gathered_.empty()) file_->Write(gathered_);
  gathered_.clear();
}

void FrameWriter::Sync() {
  Flush();
  file_->Sync();
}

FrameReader::FrameReader(FileSystem& files, std::string path) : path_(std::move(path)) {
  if (!files.Status(path_)) throw Damaged(path_, "the file is missing");
  file_ = files.Open(path_);
}

std::optional<std::string> FrameReader::TryRead(uint64_t offset) const {
  std::array<char, kFrameHeaderBytes> bytes{};
  if (file_->ReadAt(offset, bytes) < bytes.size()) return std::nullopt;
  const auto header = FrameHeader::At(bytes.data());
  if (header.seal != header.SealFor(offset)) return std::nullopt;
  if (header.size > kBytesToGather && header.size > Size()) return std::nullopt;
  std::string body(header.size, '\0');
  if (file_->ReadAt(offset + bytes.size(), body) < body.size() || HashBytes(body) != header.checksum) {
    return std::nullopt;
  }
  return body;
}

std::string FrameReader::Read(uint64_t offset) const {
  std::optional<std::string> body = TryRead(offset);
  if (!body) throw DamagedAt(offset);
  return std::move(*body);
}

Error FrameReader::DamagedAt(uint64_t offset) const {
  if (offset + kFrameHeaderBytes > Size()) return Damaged(path_, "it ends too early");
  return Damaged(path_, fmt::format("the block at byte {} does not match its checksum", offset));
}

bool FrameReader::HasFrameAfter(uint64_t offset) const {
  std::string window(kBytesToGather + kFrameHeaderBytes - 1, '\0');
  for (uint64_t start = offset + 1; start < Size(); start += kBytesToGather) {
    const size_t size = file_->ReadAt(start, window);
    for (size_t i = 0; i + kFrameHeaderBytes <= size; ++i) {
      const auto header = FrameHeader::At(window.data() + i);
      if (header.seal == header.SealFor(start + i) && TryRead(start + i)) return true;
    }
  }
  return false;
}

}  // namespace tailrace
