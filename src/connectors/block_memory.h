#pragma once

#include <span>

#include "base/file.h"
#include "formats/decoder.h"

namespace tailrace {

// Fits in a core's cache together with what is decoded from it.
inline constexpr size_t kBlockBytes = size_t{256} << 10;
inline constexpr size_t kMaxRecordBytes = size_t{64} << 20;

// A padded block whose bytes are still to be written.
Block AllocateBlock(size_t size, std::span<char>& bytes);
Block CopyBlock(std::string_view bytes);

// A file that is in memory as a whole, so that its blocks need no copying.
class ResidentFile : public InputFile {
 public:
  virtual Block BlockAt(uint64_t offset, size_t size) const = 0;
};

}  // namespace tailrace
