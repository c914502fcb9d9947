#include "connectors/block_source.h"

#include <algorithm>
#include <array>

#include "base/text.h"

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

std::optional<FormatOptions> FileFormat::For(std::string_view path, std::string_view head, bool at_end) const {
  TakeCompressionEnding(path);
  const std::string name = ToLower(path);
  std::optional<Format> chosen = format;
  if (!chosen && (name.ends_with(".csv") || name.ends_with(".tsv") || delimiter || options.header))
    chosen = Format::kCsv;
  if (!chosen && (name.ends_with(".json") || name.ends_with(".jsonl") || name.ends_with(".ndjson")))
    chosen = Format::kJson;
  if (!chosen) chosen = GuessFormat(head, at_end);
  if (!chosen) return std::nullopt;
  FormatOptions settled = options;
  settled.format = *chosen;
  settled.delimiter = delimiter.value_or(name.ends_with(".tsv") ? '\t' : ',');
  return settled;
}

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
    if (std::optional<BlockTicket> ticket = NextOfFile()) {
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
  const std::string name = stream_->Path() == "-" ? "stdin" : stream_->Path();
  std::optional<FileLayout> layout;
  for (;;) {
    const std::string_view head = stream_->Buffered();
    try {
      if (const std::optional<FormatOptions> options = format_.For(stream_->Path(), head, stream_->Ended())) {
        // What is left of a damaged file may be half a header.
        layout = ReadLayout(head, stream_->Ended() && !stream_->Damage(), *options, schema_);
        if (!layout && stream_->Damage()) layout = ReadLayout("", true, *options, schema_);
      }
      if (layout) break;
      if (head.size() > kMaxRecordBytes) {
        throw Error(sqlstate::kLimitExceeded,
                    "the first record is longer than 64 MiB, or has a quote that never closes");
      }
    } catch (const Error& error) {
      throw error.In(name + " line 1");
    }
    if (!stream_->Fill(std::clamp<size_t>(head.size() * 2, 16 << 10, kMaxRecordBytes + 1))) return false;
  }
  stream_->Skip(layout->preamble_bytes);
  const FileStatus status = stream_->File()->Status();
  // Standard input need not start at the front of its file, and a file of /proc says that it is empty.
  if (status.regular && !files_.WaitDescriptor() && stream_->Path() != "-" && status.size >= stream_->FileBytesRead()) {
    offset_ = stream_->OffsetInFile();
    size_ = status.size;
  }
  file_ = std::make_shared<FileInfo>(FileInfo{std::make_shared<std::string>(name + " line"), std::move(*layout)});
  return true;
}

std::optional<BlockTicket> BlockSource::NextOfFile() {
  if (!file_ && !ReadHeader()) return std::nullopt;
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
