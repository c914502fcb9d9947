#pragma once

#include <cstdint>
#include <cstring>

namespace tailrace {

using Int128 = __int128;
using UInt128 = unsigned __int128;

// Rounds toward minus infinity. The divisor is positive.
template <typename T>
constexpr T FloorDiv(T value, T divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

template <typename T>
constexpr T FloorMod(T value, T divisor) {
  return value - FloorDiv(value, divisor) * divisor;
}

template <typename T>
T LoadUnaligned(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void StoreUnaligned(void* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

}  // namespace tailrace
