#pragma once

#include <span>

#include "formats/decoder.h"

namespace tailrace {

// Fits in a core's cache together with what is decoded from it.
inline constexpr size_t kBlockBytes = size_t{256} << 10;
inline constexpr size_t kMaxRecordBytes = size_t{64} << 20;

// A padded block whose bytes are still to be written.
Block AllocateBlock(size_t size, std::span<char>& bytes);
Block CopyBlock(std::string_view bytes);

}  // namespace tailrace
