#pragma once

#include <string_view>

#include "base/integers.h"

// These hashes place keys in key groups, so they are the same in every process and must never change.
namespace tailrace {

inline constexpr uint64_t kHashSeed = 0x243F6A8885A308D3;

constexpr uint64_t HashCombine(uint64_t hash, uint64_t word) {
  const UInt128 product = static_cast<UInt128>(hash ^ word) * 0x9E3779B97F4A7C15;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

uint64_t HashBytes(std::string_view bytes);

}  // namespace tailrace
