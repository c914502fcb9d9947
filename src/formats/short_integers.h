#pragma once

#include <algorithm>
#include <array>
#include <span>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "formats/fixed_layout.h"

namespace tailrace {

inline constexpr size_t kShortIntegersAtOnce = 32;

// NumberOfEightDigits for an even count of words. False if a byte is over nine.
inline bool NumbersOfEightDigits(std::span<const uint64_t> words, int64_t* numbers) {
#ifdef __SSE2__
  __m128i greatest = _mm_set1_epi8(9);
  for (size_t i = 0; i < words.size(); i += 2) {
    const __m128i digits = _mm_loadu_si128(reinterpret_cast<const __m128i*>(&words[i]));
    greatest = _mm_max_epu8(greatest, digits);
    const __m128i pairs = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8 | 1)), 8);
    const __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
    const __m128i eights = _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(numbers + i), _mm_unpacklo_epi32(eights, _mm_setzero_si128()));
  }
  return _mm_movemask_epi8(_mm_cmpeq_epi8(greatest, _mm_set1_epi8(9))) == 0xFFFF;
#else
  std::ranges::transform(words, numbers, NumberOfEightDigits);
  return std::ranges::all_of(words, EachByteIsBelowTen);
#endif
}

// Reads kShortIntegersAtOnce cells from `first` on, if each is `usual` and has one to eight digits and nothing else.
// Otherwise it says false, and the values are of no use. The digits are first only collected, so that vector
// instructions can do the arithmetic. It reads up to 8 bytes before a cell.
template <typename Cells, typename Usual>
bool ReadShortIntegers(const Cells& cells, size_t first, const Usual& usual, int64_t* values) {
  static constexpr std::array<uint64_t, 8> kLastBytes = [] {
    std::array<uint64_t, 8> masks{};
    for (size_t i = 0; i < masks.size(); ++i) masks[i] = UINT64_MAX << (56 - 8 * i);
    return masks;
  }();
  std::array<uint64_t, kShortIntegersAtOnce> words;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view cell = cells[first + i];
    if (cell.size() - 1 >= kLastBytes.size() || !usual(cell)) return false;
    words[i] = (LoadUnaligned<uint64_t>(cell.data() + cell.size() - 8) ^ EachByte('0')) & kLastBytes[cell.size() - 1];
  }
  return NumbersOfEightDigits(words, values);
}

}  // namespace tailrace
