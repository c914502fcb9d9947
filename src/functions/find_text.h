#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace tailrace {

inline constexpr size_t kNotFound = std::string_view::npos;

// text.find(sought, from). That stops at every occurrence of the first byte; this looks at 16 places at once, and
// stops only where the last byte fits too.
inline size_t FindText(std::string_view text, std::string_view sought, size_t from = 0) {
#ifdef __SSE2__
  constexpr size_t kLanes = 16;
  if (!sought.empty() && text.size() + 1 >= sought.size() + kLanes) {
    const size_t places = text.size() + 1 - sought.size();
    const auto equal = [&](size_t at, char byte) {
      return _mm_cmpeq_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(text.data() + at)), _mm_set1_epi8(byte));
    };
    for (; from < places; from += kLanes) {
      const size_t at = from + kLanes <= places ? from : places - kLanes;  // The last block overlaps the one before.
      const __m128i both = _mm_and_si128(equal(at, sought.front()), equal(at + sought.size() - 1, sought.back()));
      for (unsigned hits = static_cast<unsigned>(_mm_movemask_epi8(both)) >> (from - at); hits != 0; hits &= hits - 1) {
        const size_t place = from + std::countr_zero(hits);
        if (sought.size() <= 2 || std::memcmp(text.data() + place, sought.data(), sought.size()) == 0) return place;
      }
    }
    return kNotFound;
  }
#endif
  return text.find(sought, from);
}

// Calls visit(place) for each occurrence of a byte, in order, until it returns false.
template <typename Visitor>
void ForEachByte(std::string_view text, char sought, Visitor visit) {
  size_t from = 0;
#ifdef __SSE2__
  constexpr size_t kLanes = 16;
  for (; text.size() >= kLanes && from < text.size(); from += kLanes) {
    const size_t at = std::min(from, text.size() - kLanes);
    const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text.data() + at));
    const auto mask = static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_set1_epi8(sought))));
    for (unsigned hits = mask >> (from - at); hits != 0; hits &= hits - 1) {
      if (!visit(from + std::countr_zero(hits))) return;
    }
  }
#endif
  for (; from < text.size(); ++from) {
    if (text[from] == sought && !visit(from)) return;
  }
}

}  // namespace tailrace
