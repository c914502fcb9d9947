#pragma once

#include <cstdint>
#include <string_view>

namespace tailrace {

// How CQL turns a relation into a stream: by what it gains, what it loses, or all that it has.
enum class StreamOperator : uint8_t { kIstream, kDstream, kRstream };

inline std::string_view NameOf(StreamOperator kind) {
  constexpr std::string_view kNames[] = {"ISTREAM", "DSTREAM", "RSTREAM"};
  return kNames[static_cast<size_t>(kind)];
}

}  // namespace tailrace
