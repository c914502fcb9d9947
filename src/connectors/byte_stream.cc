#include "connectors/byte_stream.h"

namespace tailrace {

std::optional<size_t> ByteStream::ReadFile(std::span<char> into) {
  const std::optional<size_t> size = file_ended_ ? 0 : file_->Read(into);
  if (size == 0 && follow_ && !decompressor_) return std::nullopt;
  file_ended_ = size == 0;
  file_bytes_ += size.value_or(0);
  return size;
}

bool ByteStream::RefillRaw() {
  constexpr size_t kRawBytes = size_t{64} << 10;
  raw_.erase(0, std::exchange(raw_used_, 0));
  const size_t kept = raw_.size();
  raw_.resize(kept + kRawBytes);
  raw_.resize(kept + ReadFile(std::span(raw_).subspan(kept)).value_or(0));
  return raw_.size() > kept;
}

void ByteStream::Unpack(std::span<char>& into) {
  while (!compression_) {
    if (!RefillRaw() && !file_ended_) return;
    compression_ = DetectCompression(raw_, file_ended_);
    if (compression_) decompressor_ = Decompressor::For(*compression_);
  }
  while (!into.empty()) {
    std::string_view raw = std::string_view(raw_).substr(raw_used_);
    if (decompressor_) {
      const size_t room = into.size();
      try {
        decompressor_->Run(raw, into);
      } catch (const Error& error) {
        damage_ = error;
        break;
      }
      raw_used_ = raw_.size() - raw.size();
      if (into.size() < room || !raw.empty() || RefillRaw()) continue;
      if (file_ended_ && !decompressor_->AtBoundary()) {
        damage_ = Error(sqlstate::kBadRecord, "the {} file is truncated: it ends in the middle of its data",
                        compression_ == Compression::kGzip ? "gzip" : "zstd");
      }
      break;
    }
    const size_t size = raw.empty() ? ReadFile(into).value_or(0) : raw.copy(into.data(), into.size());
    if (size == 0) break;
    if (!raw.empty()) raw_used_ += size;
    into = into.subspan(size);
  }
  unpacked_all_ = damage_ || (file_ended_ && !into.empty());
}

size_t ByteStream::Read(std::span<char> into) {
  const size_t room = into.size();
  for (;;) {
    const size_t size = text_.copy(into.data(), into.size(), text_used_);
    text_used_ += size;
    into = into.subspan(size);
    if (into.empty() || unpacked_all_) break;
    if (converter_.IsIdle()) {
      Unpack(into);
      break;
    }
    // The bytes pass through the room that their text will take.
    std::span<char> rest = into;
    Unpack(rest);
    const std::string_view bytes(into.data(), into.size() - rest.size());
    if (bytes.empty() && !unpacked_all_) break;
    text_.erase(0, std::exchange(text_used_, 0));
    try {
      converter_.Convert(bytes, unpacked_all_, text_);
    } catch (const Error& error) {
      damage_ = error;
      unpacked_all_ = true;
    }
  }
  ended_ = unpacked_all_ && text_used_ == text_.size();
  return room - into.size();
}

void ByteStream::Skip(size_t size) {
  buffer_.erase(0, size);
  skipped_ += size;
}

std::optional<uint64_t> ByteStream::OffsetInFile() {
  while (!decompressor_ && !converter_.IsSettled() && Fill(2 * buffer_.size() + 4096)) {
  }
  const std::optional<size_t> start = converter_.UnchangedFrom();
  return start && !decompressor_ ? std::optional(*start + skipped_) : std::nullopt;
}

bool ByteStream::Fill(size_t size) {
  const size_t kept = buffer_.size();
  if (ended_ || kept >= size) return false;
  buffer_.resize(size);
  buffer_.resize(kept + Read(std::span(buffer_).subspan(kept)));
  return buffer_.size() > kept || ended_;
}

Block ByteStream::TakeBlock() {
  if (!spare_.owner) spare_ = AllocateBlock(kBlockBytes, spare_bytes_);
  size_t size = buffer_.copy(spare_bytes_.data(), kBlockBytes);
  buffer_.erase(0, size);
  if (size < kBlockBytes) size += Read(spare_bytes_.subspan(size));

  std::string_view bytes = spare_.bytes.substr(0, size);
  const size_t line_end = bytes.rfind('\n');
  if (line_end != std::string_view::npos && !(ended_ && buffer_.empty())) {
    buffer_.insert(0, bytes.substr(line_end + 1));
    bytes = bytes.substr(0, line_end + 1);
  }
  if (bytes.size() < kBlockBytes / 2) return CopyBlock(bytes);
  return {bytes, std::exchange(spare_, {}).owner};
}

}  // namespace tailrace
