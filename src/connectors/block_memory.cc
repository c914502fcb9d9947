#include "connectors/block_memory.h"

#include <algorithm>

namespace tailrace {

Block AllocateBlock(size_t size, std::span<char>& bytes) {
  // One size for nearly all blocks, so that the allocator hands the same warm memory back.
  const size_t capacity = size > kBlockBytes / 2 ? std::max(size, kBlockBytes + kBlockBytes / 16) : size;
  const auto memory = std::make_shared_for_overwrite<char[]>(capacity + 2 * Block::kPadding);
  bytes = {memory.get() + Block::kPadding, size};
  std::fill_n(memory.get(), Block::kPadding, 0);
  std::fill_n(bytes.data() + size, Block::kPadding, 0);
  return {{bytes.data(), size}, memory};
}

Block CopyBlock(std::string_view bytes) {
  std::span<char> copy;
  Block block = AllocateBlock(bytes.size(), copy);
  bytes.copy(copy.data(), copy.size());
  return block;
}

}  // namespace tailrace
