#pragma once

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>

#include "data/column.h"
#include "data/sort.h"

// Values as bytes that compare, with memcmp, as the values do. No encoding is a prefix of another, so they can be
// strung together. The first byte is a tag:
//
//   NULL      0x00, or 0xFF to sort last
//   integer   0x80 + n, or 0x7F - n if negative; then its n significant bytes, the highest first
//   float     0x80; then 8 bytes
//   text      0x80; the bytes, with 0 as (1, 1) and 1 as (1, 2); then 0
//
// For a descending order every byte is inverted.
namespace tailrace::ordered {

inline constexpr char kNullFirst = '\x00';
inline constexpr char kNullLast = '\xFF';
inline constexpr uint8_t kMiddle = 0x80;
inline constexpr uint64_t kSignBit = uint64_t{1} << 63;

inline bool IsNull(const char* in) { return *in == kNullFirst || *in == kNullLast; }

// The room that Put needs, which may be more than it uses.
template <typename T>
size_t Room(const T& value) {
  if constexpr (std::is_same_v<T, std::string_view>) return 2 * value.size() + 2;
  return sizeof(T) + 1;
}

// Each gives the end of what it wrote.
inline char* Put(char* out, bool value) {
  *out = static_cast<char>(kMiddle + (value ? 1 : 0));
  return out + 1;
}
inline char* Put(char* out, int64_t value) {
  const int size = (71 - std::countl_zero(static_cast<uint64_t>(value ^ (value >> 63)))) / 8;
  *out = static_cast<char>((kMiddle + size) ^ (value >> 63));
  StoreUnaligned(out + 1, __builtin_bswap64(static_cast<uint64_t>(value) << ((64 - 8 * size) & 63)));
  return out + 1 + size;
}
inline char* Put(char* out, double value) {
  const auto bits = std::bit_cast<uint64_t>(value);
  *out = static_cast<char>(kMiddle);
  StoreUnaligned(out + 1, __builtin_bswap64((bits & kSignBit) != 0 ? ~bits : bits | kSignBit));
  return out + 9;
}
char* Put(char* out, Int128 value);
char* Put(char* out, std::string_view value);

// How many bytes follow the tag of an integer.
inline size_t IntegerSize(uint8_t tag) { return tag >= kMiddle ? tag - kMiddle : kMiddle - 1 - tag; }

inline void Invert(char* begin, const char* end) {
  for (; begin != end; ++begin) *begin = static_cast<char>(~*begin);
}

// The end of the value that starts at `in`.
const char* Skip(const char* in, Storage storage, bool descending = false);

// A value of a column, NULL or not. Of `key`, only the direction counts. There is one zero and one NaN.
void Append(std::string& out, const Column& column, size_t row, const SortKey& key = {});
// Gives the end of the value. Text is copied.
const char* Read(const char* in, Column& column, size_t row, bool descending = false);

}  // namespace tailrace::ordered
