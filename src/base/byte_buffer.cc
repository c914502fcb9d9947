#include "base/byte_buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

namespace tailrace {

ByteBuffer::~ByteBuffer() {
  if (!mapped_.empty()) munmap(mapped_.data(), mapped_.size());
}

void ByteBuffer::Swap(ByteBuffer& other) noexcept {
  small_.swap(other.small_);
  std::swap(mapped_, other.mapped_);
  std::swap(size_, other.size_);
}

std::span<char> ByteBuffer::Room(size_t size) {
  constexpr size_t kMostSmallBytes = size_t{2} << 20;
  const size_t needed = size_ + size + 2 * kPadding;
  if (mapped_.empty() && needed <= kMostSmallBytes) {
    small_.resize(std::max(small_.size(), needed));
    return {small_.data() + kPadding + size_, size};
  }
  if (needed > mapped_.size()) Map(2 * std::bit_ceil(needed));
  return mapped_.subspan(kPadding + size_, size);
}

// Only the pages that are written to take memory.
void ByteBuffer::Map(size_t size) {
  void* const pages =
      mapped_.empty() ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                      : mremap(mapped_.data(), mapped_.size(), size, MREMAP_MAYMOVE);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, size, MADV_HUGEPAGE);
  mapped_ = {static_cast<char*>(pages), size};
  std::exchange(small_, {}).copy(mapped_.data(), size);
}

}  // namespace tailrace
