#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace tailrace {

// Bytes in one piece, for input of unknown size. Once large, it grows without copying, in huge pages: taking fresh
// memory a small page at a time costs as much as decoding CSV does.
class ByteBuffer {
 public:
  // That many more may be read on either side.
  static constexpr size_t kPadding = 64;

  ByteBuffer() = default;
  ByteBuffer(ByteBuffer&& other) noexcept { Swap(other); }
  ByteBuffer& operator=(ByteBuffer&& other) noexcept {
    Swap(other);
    return *this;
  }
  ~ByteBuffer();

  std::string_view View() const {
    return size_ == 0 ? std::string_view() : std::string_view(Start() + kPadding, size_);
  }
  size_t Size() const { return size_; }

  // Behind the bytes so far. Resize makes what has been written there count.
  std::span<char> Room(size_t size);
  void Resize(size_t size) { size_ = size; }
  void Append(std::string_view bytes) { size_ += bytes.copy(Room(bytes.size()).data(), bytes.size()); }

 private:
  const char* Start() const { return mapped_.empty() ? small_.data() : mapped_.data(); }
  void Map(size_t size);
  void Swap(ByteBuffer& other) noexcept;

  std::string small_;
  std::span<char> mapped_;
  size_t size_ = 0;
};

}  // namespace tailrace
