#pragma once

#include <tuple>

#include "base/file.h"

namespace tailrace {

// Survives a rename. The time of birth, where there is one, tells apart two files that had the same inode in turn.
using FileIdentity = std::tuple<uint64_t, uint64_t, int64_t>;
FileIdentity IdentityOf(const FileStatus& status);

// A regular file that others write to, rename, truncate and delete while it is read. It remembers its first bytes and
// the last that it read, and reads on only while both are still there. It may be closed at any time, and then opens
// itself again.
class GrowingFile final : public InputFile {
 public:
  static constexpr size_t kHeadBytes = 4096;

  enum class State : uint8_t {
    kIntact,
    kRewritten,  // Truncated or overwritten. What it holds now is another GrowingFile's.
    kVanished,
  };

  GrowingFile(FileSystem& files, std::string path, std::unique_ptr<InputFile> file);

  // As last seen.
  FileStatus Status() const override { return status_; }
  // Gives nothing at the end, and once the file is lost.
  std::optional<size_t> Read(std::span<char> into) override;
  size_t ReadAt(uint64_t offset, std::span<char> into) const override;
  bool PassOver(uint64_t size) override;
  int Descriptor() const override { return -1; }

  // Brings the status, the head and the state up to date.
  void Look();
  State GetState() const { return state_; }
  bool IsLost() const { return state_ != State::kIntact; }
  bool HasUnread() const { return status_.size > offset_; }
  // About the first kHeadBytes of the content, unpacked.
  std::string_view Head() const { return IsPacked() ? unpacked_head_ : head_; }
  bool IsPacked() const;

  const std::string& Path() const { return path_; }
  void SetPath(const std::string& path);
  // It was closed, and its path now leads to another file or to none.
  bool IsMisplaced() const { return misplaced_; }
  bool IsOpen() const { return file_ != nullptr; }
  void Close() { file_ = nullptr; }
  void Lose(State state);

 private:
  static constexpr size_t kTailBytes = 1024;

  bool Reopen();
  bool StillHolds(uint64_t offset, std::string_view bytes) const;
  void UnpackHead();

  FileSystem& files_;
  std::string path_;
  std::unique_ptr<InputFile> file_;
  FileStatus status_;
  State state_ = State::kIntact;
  bool misplaced_ = false;

  uint64_t offset_ = 0;
  std::string head_;
  std::string tail_;  // The bytes just before offset_.
  std::string unpacked_head_;
};

}  // namespace tailrace
