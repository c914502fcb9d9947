#pragma once

#include <array>
#include <bit>
#include <optional>
#include <span>

#include "base/hash.h"
#include "data/batch.h"

namespace tailrace {

// For work that need be done only once for equal values. Since only recent values are remembered, one may be listed
// twice.
struct Repeats {
  RowList firsts;  // The rows to work on.
  RowList places;  // By row: which of those has its value.
};

// Nothing if there are too few for that to pay.
template <typename T>
std::optional<Repeats> FindRepeats(std::span<const T> values) {
  constexpr size_t kFewValues = 16;
  constexpr int kRecentBits = 10;
  constexpr uint32_t kTrialRows = 256;
  if (values.size() <= kFewValues) return std::nullopt;
  Repeats repeats{RowList(values.size()), RowList(values.size())};
  uint32_t count = 1;
  std::array<uint32_t, size_t{1} << kRecentBits> recent{};
  for (uint32_t row = 0; row < values.size(); ++row) {
    uint32_t& place = recent[HashCombine(0, std::bit_cast<uint64_t>(values[row])) >> (64 - kRecentBits)];
    if (values[repeats.firsts[place]] != values[row]) {
      if (count >= kTrialRows && count * size_t{4} > row * size_t{3}) return std::nullopt;
      repeats.firsts[place = count++] = row;
    }
    repeats.places[row] = place;
  }
  if (count * size_t{4} > values.size() * 3) return std::nullopt;
  repeats.firsts.resize(count);
  return repeats;
}

}  // namespace tailrace
