#pragma once

#include <algorithm>

#include "base/calendar.h"
#include "base/file_watch.h"
#include "base/hash.h"
#include "base/text.h"
#include "connectors/connector.h"

namespace tailrace {

// One file under every name. Given a seed, it is a pipe that brings its bytes in pieces, with a pause after each.
class MemoryWorld final : public FileSystem, public Clock {
 public:
  MemoryWorld(std::string_view bytes, std::optional<uint64_t> seed) : bytes_(bytes), seed_(seed) {}
  World Get() {
    return {*this, *this, workers_, [](const std::string& text) { TR_CHECK(IsValidUtf8(text)); }};
  }

  std::unique_ptr<InputFile> Open(const std::string& /*path*/) override { return std::make_unique<File>(*this); }
  std::optional<FileStatus> Status(const std::string& /*path*/) override { return File(*this).Status(); }
  std::vector<std::string> Match(const std::string& pattern) override { return {pattern}; }
  std::unique_ptr<OutputFile> Create(const std::string& /*path*/) override { TR_UNREACHABLE(); }
  std::unique_ptr<FileWatch> Watch() override { TR_UNREACHABLE(); }

  int64_t Now() override { return now_; }
  void Wait(std::span<const int> /*descriptors*/, int64_t /*deadline*/) override { now_ += 5 * kMillisecond; }

 private:
  class File final : public InputFile {
   public:
    explicit File(const MemoryWorld& world) : bytes_(world.bytes_), seed_(world.seed_) {}

    FileStatus Status() const override { return {.size = seed_ ? 0 : bytes_.size(), .regular = !seed_}; }
    std::optional<size_t> Read(std::span<char> into) override {
      if (seed_) {
        if (offset_ == piece_end_ && offset_ < bytes_.size()) {
          // Pieces grow with the file, or a long one would take time in proportion to its square.
          piece_end_ += 1 + HashCombine(*seed_ + kHashSeed, offset_) % (1 + *seed_ % 64 + bytes_.size() / 32);
          return std::nullopt;
        }
        into = into.first(std::min(into.size(), piece_end_ - offset_));
      }
      const size_t size = ReadAt(offset_, into);
      offset_ += size;
      return size;
    }
    size_t ReadAt(uint64_t offset, std::span<char> into) const override {
      return offset < bytes_.size() ? bytes_.copy(into.data(), into.size(), offset) : 0;
    }
    int Descriptor() const override { return -1; }

   private:
    std::string_view bytes_;
    std::optional<uint64_t> seed_;
    size_t offset_ = 0;
    size_t piece_end_ = 0;
  };

  std::string_view bytes_;
  std::optional<uint64_t> seed_;
  int64_t now_ = 0;
  WorkerPool workers_{1};
};

}  // namespace tailrace
