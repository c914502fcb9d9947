#pragma once

#include "connectors/block_memory.h"
#include "connectors/text_converter.h"
#include "connectors/unpacker.h"

namespace tailrace {

// The content of one file or pipe from front to back, unpacked and converted to text. It never waits.
class ByteStream {
 public:
  ByteStream(std::string path, std::shared_ptr<InputFile> file, const TextOptions& text)
      : path_(std::move(path)), unpacker_(std::move(file)), converter_(text) {}

  const std::string& Path() const { return path_; }
  const std::shared_ptr<InputFile>& File() const { return unpacker_.File(); }
  uint64_t FileBytesRead() const { return unpacker_.FileBytesRead(); }

  // The next two are known once some text has been read.
  // Whether the encoding was stated, marked or detected, so that a byte which is not UTF-8 can only be a fault.
  bool IsUtf8ForSure() const { return converter_.KnowsEncoding(); }
  // `encoding` if it is known for sure, and `line_end` if lines end with CR, each with its value.
  std::vector<std::pair<std::string, std::string>> DetectedOptions() const { return converter_.AsOptions(); }
  // Where in a regular file the buffered text starts, if from there on the text is the file's own bytes. It reads as
  // far as it takes to tell. Not for use after TakeBlock.
  std::optional<uint64_t> OffsetInFile();

  // Reads what there is, until at least `size` bytes are buffered. False if that brought no news.
  bool Fill(size_t size);
  std::string_view Buffered() const { return buffer_; }
  void Skip(size_t size) { buffer_.erase(0, size); }
  // Where the buffered text starts, within all the text that the file has.
  uint64_t TextOffset() const { return text_read_ - (text_.size() - text_used_) - buffer_.size(); }
  // Makes that `offset`, unless it is further already, and reads little of a plain file for it. False if the text does
  // not go so far.
  bool SkipTo(uint64_t offset);
  // Likewise, but TakeBlock gives nothing until the text does. See FileBookmark for `owes_line_end`.
  void ResumeAt(uint64_t offset, bool owes_line_end);
  // The next two are for bookmarks: the last text that was read, up to `size` bytes of it, and where that ends.
  void KeepTail(size_t size) { tail_size_ = size; }
  std::pair<std::string_view, uint64_t> Tail() const { return {tail_, text_read_}; }
  void StopTaking() { unpacker_.StopTaking(); }
  // Nothing follows what is buffered.
  bool Ended() const { return ended_; }
  // Why it ended too early, if it did.
  const std::optional<Error>& Damage() const { return damage_; }
  bool IsTruncated() const { return unpacker_.IsTruncated(); }

  // What is buffered and what there is to read, up to about a block, and up to a line end where that is possible.
  Block TakeBlock();

  // The rest is for a followed file that has been read as far as it goes.

  // Whether the last record may be unfinished.
  bool EndsInLine() const;
  // Supplies the line end that the file lacks. If that comes after all, it is dropped.
  void EndLine();
  bool OwesLineEnd() const { return line_end_supplied_; }
  // Whether something else came instead.
  bool TakeLineWentOn() { return std::exchange(line_went_on_, false); }
  // Says why the file is about to end. Unless that is damage in itself, it matters only if it ends in a line.
  void CutOff(const Error& reason, bool is_damage) { cut_off_.emplace(reason, is_damage); }
  // Gives back the memory that it can do without until the next read.
  void Rest();

 private:
  // Gives how many bytes it wrote.
  size_t Read(std::span<char> into);
  void Convert(std::string_view bytes, bool at_end);
  void DropSuppliedLineEnd();
  void NoteText(std::string_view text);
  void Resume();

  std::string path_;
  Unpacker unpacker_;
  TextConverter converter_;
  std::string text_;  // Converted and, from text_used_ on, not yet given out.
  size_t text_used_ = 0;

  std::string buffer_;
  uint64_t text_read_ = 0;  // Without line ends that were supplied, and with those that were dropped.
  std::string tail_;
  size_t tail_size_ = 0;
  std::optional<std::pair<uint64_t, bool>> resume_at_;
  Block spare_;  // Kept while input only trickles in.
  std::span<char> spare_bytes_;
  bool ended_ = false;
  std::optional<Error> damage_;

  std::optional<char> first_;  // Of the text that was read.
  char last_ = '\n';
  bool line_end_supplied_ = false;
  bool line_went_on_ = false;
  std::optional<std::pair<Error, bool>> cut_off_;
};

}  // namespace tailrace
