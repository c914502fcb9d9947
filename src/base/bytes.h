#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.h"
#include "base/integers.h"

namespace tailrace {

// Appends fixed-width values and length-prefixed byte strings.
class ByteWriter {
 public:
  template <typename T>
  void Put(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      const std::string_view bytes = value;
      Put<uint64_t>(bytes.size());
      bytes_ += bytes;
    } else {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }
  // Seven bits to a byte, the lowest first.
  void PutCount(uint64_t count) {
    for (; count >= 0x80; count >>= 7) bytes_ += static_cast<char>(count | 0x80);
    bytes_ += static_cast<char>(count);
  }
  // With such a count in front.
  void PutText(std::string_view text) {
    PutCount(text.size());
    bytes_ += text;
  }

  const std::string& Bytes() const { return bytes_; }
  std::string& Bytes() { return bytes_; }

 private:
  std::string bytes_;
};

// Reads what a ByteWriter wrote. Byte strings point into the input.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <typename T>
  T Get() {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      return T(Take(Get<uint64_t>()));
    } else {
      return LoadUnaligned<T>(Take(sizeof(T)).data());
    }
  }
  uint64_t GetCount() {
    uint64_t count = 0;
    for (int shift = 0;; shift += 7) {
      const auto byte = Get<uint8_t>();
      count |= uint64_t{byte & 0x7FU} << (shift & 63);
      if (byte < 0x80) return count;
    }
  }
  std::string_view GetText() { return Take(GetCount()); }
  bool AtEnd() const { return rest_.empty(); }

  std::string_view Take(size_t size) {
    if (size > rest_.size()) throw Error(sqlstate::kCorrupt, "saved state ends too early");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

 private:
  std::string_view rest_;
};

}  // namespace tailrace
