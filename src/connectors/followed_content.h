#pragma once

#include "connectors/growing_file.h"
#include "connectors/unpacker.h"

namespace tailrace {

// What was written to one file, unpacked. When that file is lost, the rest can come from a copy of it, packed or not.
class FollowedContent final : public InputFile {
 public:
  explicit FollowedContent(std::shared_ptr<GrowingFile> file) : unpacker_(std::move(file)) {}

  void ContinueIn(std::shared_ptr<GrowingFile> copy);
  // From now on, the end of the file is the end.
  void End() { ending_ = true; }
  void Rest() { unpacker_.Rest(); }
  const std::optional<Error>& Damage() const { return unpacker_.Damage(); }

  FileStatus Status() const override { return unpacker_.File()->Status(); }
  std::optional<size_t> Read(std::span<char> into) override;
  size_t ReadAt(uint64_t /*offset*/, std::span<char> /*into*/) const override { TR_UNREACHABLE(); }
  bool PassOver(uint64_t size) override;
  int Descriptor() const override { return -1; }

 private:
  Unpacker unpacker_;
  uint64_t unpacked_ = 0;  // Of the present file.
  uint64_t given_ = 0;
  uint64_t hole_ = 0;  // Zeros at the start, which count as given.
  bool ending_ = false;
};

}  // namespace tailrace
