#pragma once

#include <string_view>
#include <type_traits>

#include "base/bytes.h"

// Values in few bytes. An integer is a count: 0, -1, 1, -2 ... are 0, 1, 2, 3 ... Text has its size in front, as a
// count. Anything else is written as it is.
namespace tailrace {

template <typename T>
void PutCompact(ByteWriter& out, const T& value) {
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    out.PutText(value);
  } else if constexpr (std::is_same_v<T, int64_t>) {
    out.PutCount(static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63));
  } else {
    out.Put(value);
  }
}

template <typename T>
T GetCompact(ByteReader& in) {
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    return T(in.GetText());
  } else if constexpr (std::is_same_v<T, int64_t>) {
    const uint64_t count = in.GetCount();
    return static_cast<int64_t>(count >> 1 ^ -(count & 1));
  } else {
    return in.Get<T>();
  }
}

}  // namespace tailrace
