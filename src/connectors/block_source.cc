#include "connectors/block_source.h"

#include <algorithm>
#include <array>

namespace tailrace {
namespace {

// Just after the first line end from `offset` on. If none is near, a cut anywhere is mended by the reader.
uint64_t CutNear(const InputFile& file, uint64_t offset) {
  std::array<char, 4096> bytes;
  for (uint64_t at = offset, size = 512; at < offset + kBlockBytes / 4; at += size, size = bytes.size()) {
    const std::string_view read(bytes.data(), file.ReadAt(at, std::span(bytes).first(size)));
    if (const size_t line_end = read.find('\n'); line_end != std::string_view::npos) return at + line_end + 1;
  }
  return offset;
}

}  // namespace

std::optional<BlockTicket> BlockSource::Next() {
  for (;;) {
    if (!stream_) {
      stream_ = files_.Next();
      if (auto resting = resting_.extract(stream_.get())) file_ = std::move(resting.mapped());
      if (std::vector<Remark> remarks = files_.TakeRemarks(); !remarks.empty()) {
        return BlockTicket{.remarks = std::move(remarks)};
      }
      if (!stream_) return std::nullopt;
    }
    if (!file_ && ReadHeader() && !file_->layout.remarks.empty()) return RemarksOnLayout();
    if (std::optional<BlockTicket> ticket = file_ ? NextOfFile() : std::nullopt) {
      ticket->stored_end = offset_.value_or(stream_->FileBytesRead());
      if (ticket->last) std::tie(stream_, file_, offset_) = std::tuple(nullptr, nullptr, std::nullopt);
      return ticket;
    }
    if (!files_.WaitDescriptor()) return std::nullopt;
    resting_[stream_.get()] = std::exchange(file_, nullptr);
    stream_ = nullptr;
  }
}

std::optional<int> BlockSource::WaitDescriptor() const {
  if (stream_ && !stream_->File()->Status().regular) return stream_->File()->Descriptor();
  return files_.WaitDescriptor();
}

bool BlockSource::ReadHeader() {
  std::optional<FileLayout> layout = layouts_.Find(*stream_);
  if (!layout) return false;
  stream_->Skip(layout->preamble_bytes);
  const FileStatus status = stream_->File()->Status();
  // Standard input need not start at the front of its file, and a file of /proc says that it is empty.
  if (status.regular && !files_.WaitDescriptor() && stream_->Path() != "-" && status.size >= stream_->FileBytesRead()) {
    offset_ = stream_->OffsetInFile();
    size_ = status.size;
  }
  file_ = std::make_shared<FileInfo>(
      FileInfo{std::make_shared<std::string>(NameInMessages(stream_->Path()) + " line"), std::move(*layout)});
  return true;
}

BlockTicket BlockSource::RemarksOnLayout() const {
  BlockTicket ticket{.remarks = file_->layout.remarks};
  for (Remark& remark : ticket.remarks)
    remark.text = fmt::format("{} {}: {}", *file_->unit, remark.line + 1, remark.text);
  return ticket;
}

std::optional<BlockTicket> BlockSource::NextOfFile() {
  if (offset_) return NextByOffset();
  Block block = stream_->TakeBlock();
  const bool last = stream_->Ended() && stream_->Buffered().empty();
  if (block.bytes.empty() && !last) return std::nullopt;
  return BlockTicket{file_, [block] { return block; }, block.bytes.size(), last,
                     last ? stream_->Damage() : std::nullopt};
}

BlockTicket BlockSource::NextByOffset() {
  const uint64_t begin = *offset_;
  const uint64_t end =
      size_ - begin <= kBlockBytes ? size_ : std::min(size_, CutNear(*stream_->File(), begin + kBlockBytes));
  offset_ = end;
  const auto load = [file = stream_->File(), path = stream_->Path(), begin, end] {
    std::span<char> bytes;
    Block block = AllocateBlock(end - begin, bytes);
    if (file->ReadAt(begin, bytes) < bytes.size()) throw Error(sqlstate::kIo, "\"{}\" shrank while it was read", path);
    return block;
  };
  return {file_, load, end - begin, end == size_};
}

}  // namespace tailrace
