#pragma once

#include <cstdint>

// The words of a window function's frame, which the syntax tree and the plan share.
namespace tailrace {

struct FrameWords {
  enum class Unit : uint8_t { kRows, kRange, kGroups };
  enum class Edge : uint8_t { kUnboundedPreceding, kPreceding, kCurrentRow, kFollowing, kUnboundedFollowing };
  enum class Exclude : uint8_t { kNoOthers, kCurrentRow, kGroup, kTies };
};

}  // namespace tailrace
