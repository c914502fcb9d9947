#include "connectors/byte_stream.h"

#include <tuple>

namespace tailrace {

void ByteStream::Convert(std::string_view bytes, bool at_end) {
  text_.erase(0, std::exchange(text_used_, 0));
  const size_t kept = text_.size();
  try {
    converter_.Convert(bytes, at_end, text_);
  } catch (const Error& error) {
    damage_ = error;
  }
  NoteText(std::string_view(text_).substr(kept));
}

void ByteStream::NoteText(std::string_view text) {
  text_read_ += text.size();
  if (tail_size_ == 0) return;
  tail_ += text.substr(text.size() - std::min(text.size(), tail_size_));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), tail_size_));
}

size_t ByteStream::Read(std::span<char> into) {
  if (ended_) return 0;
  std::span<char> room = into;
  for (;;) {
    const size_t size = text_.copy(room.data(), room.size(), text_used_);
    text_used_ += size;
    room = room.subspan(size);
    if (room.empty() || unpacker_.Ended() || damage_) break;
    if (converter_.IsIdle() && !line_end_supplied_) {
      char* const begin = room.data();
      unpacker_.Read(room);
      NoteText({begin, room.data()});
      break;
    }
    // The bytes pass through the room that their text will take.
    std::span<char> rest = room;
    unpacker_.Read(rest);
    if (rest.size() == room.size() && !unpacker_.Ended()) break;
    Convert({room.data(), rest.data()}, unpacker_.Ended());
    if (line_end_supplied_) DropSuppliedLineEnd();
  }
  const size_t size = into.size() - room.size();
  if (size > 0) std::tie(first_, last_) = std::pair(first_.value_or(into[0]), into[size - 1]);
  ended_ = (unpacker_.Ended() || damage_) && text_used_ == text_.size();
  if (ended_ && !damage_) damage_ = unpacker_.Damage();
  if (ended_ && !damage_ && cut_off_ && (cut_off_->second || EndsInLine())) damage_ = cut_off_->first;
  return size;
}

bool ByteStream::EndsInLine() const {
  const bool closes_json = (first_ == '{' || first_ == '[') && (last_ == '}' || last_ == ']');
  return converter_.HoldsBytes() || (last_ != '\n' && !closes_json);
}

void ByteStream::EndLine() {
  Convert("", /*at_end=*/true);
  text_ += '\n';
  line_end_supplied_ = true;
}

void ByteStream::DropSuppliedLineEnd() {
  if (text_.starts_with('\r')) ++text_used_;
  if (text_used_ == text_.size()) return;
  line_end_supplied_ = false;
  line_went_on_ = text_[text_used_] != '\n';
  if (!line_went_on_) ++text_used_;
}

void ByteStream::Rest() {
  unpacker_.Rest();
  text_.erase(0, std::exchange(text_used_, 0));
  text_.shrink_to_fit();
  buffer_.shrink_to_fit();
  spare_ = {};
}

bool ByteStream::SkipTo(uint64_t offset) {
  while (TextOffset() + buffer_.size() < offset) {
    buffer_.clear();
    const uint64_t left = offset - TextOffset();
    // The last stretch is read, for the sake of the tail.
    const uint64_t far = left - std::min<uint64_t>(left, tail_size_ + 1);
    if (converter_.IsIdle() && text_used_ == text_.size() && unpacker_.PassOver(far)) text_read_ += far;
    if (!Fill(std::clamp<uint64_t>(offset - TextOffset(), 4096, kBlockBytes))) return false;
  }
  Skip(offset - std::min(offset, TextOffset()));
  return true;
}

void ByteStream::ResumeAt(uint64_t offset, bool owes_line_end) {
  resume_at_.emplace(offset, owes_line_end && offset >= TextOffset());
  Resume();
}

void ByteStream::Resume() {
  if (!resume_at_ || (!SkipTo(resume_at_->first) && !ended_)) return;
  if (!std::exchange(resume_at_, std::nullopt)->second) return;
  text_.replace(0, std::exchange(text_used_, 0), std::exchange(buffer_, {}));
  line_end_supplied_ = true;
  last_ = '\n';
  DropSuppliedLineEnd();
  ended_ = ended_ && text_used_ == text_.size();
}

std::optional<uint64_t> ByteStream::OffsetInFile() {
  while (!unpacker_.IsPacked() && !converter_.IsSettled() && Fill(2 * buffer_.size() + 4096)) {
  }
  const std::optional<size_t> start = converter_.UnchangedFrom();
  return start && !unpacker_.IsPacked() ? std::optional(*start + TextOffset()) : std::nullopt;
}

bool ByteStream::Fill(size_t size) {
  const size_t kept = buffer_.size();
  if (ended_ || kept >= size) return false;
  // In steps, so that a line from a pipe does not cost the clearing of a whole sample.
  for (size_t room = 0, added = 0; added == room && buffer_.size() < size;) {
    const size_t filled = buffer_.size();
    room = std::min(size - filled, std::max<size_t>(4 * (filled - kept), 4096));
    buffer_.resize(filled + room);
    added = Read(std::span(buffer_).subspan(filled));
    buffer_.resize(filled + added);
  }
  return buffer_.size() > kept || ended_;
}

Block ByteStream::TakeBlock() {
  Resume();
  if (resume_at_) return {};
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
