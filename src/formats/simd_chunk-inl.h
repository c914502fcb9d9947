// Bytes 64 at a time, as bit masks. Highway includes this once for each instruction set, hence the guard that toggles.
#if defined(TAILRACE_SIMD_CHUNK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAILRACE_SIMD_CHUNK_INL
#undef TAILRACE_SIMD_CHUNK_INL
#else
#define TAILRACE_SIMD_CHUNK_INL
#endif

#include <hwy/highway.h>

#include <bit>

HWY_BEFORE_NAMESPACE();
namespace tailrace::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kChunk = 64;
using Bytes = hn::CappedTag<uint8_t, kChunk>;

HWY_INLINE uint64_t Matches(hn::Vec<Bytes> bytes, char c) {
  uint64_t bits = 0;
  hn::StoreMaskBits(Bytes(), hn::Eq(bytes, hn::Set(Bytes(), static_cast<uint8_t>(c))),
                    reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

HWY_INLINE bool IsAscii(hn::Vec<Bytes> bytes) {
  return hn::AllFalse(Bytes(), hn::TestBit(bytes, hn::Set(Bytes(), 0x80)));
}

// Any number if none is set. std::countr_zero tests for that, and GCC turns the test into a branch.
HWY_INLINE uint32_t LowestSetBit(uint64_t bits) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  return static_cast<uint32_t>(_tzcnt_u64(bits));
#else
  return std::countr_zero(bits | uint64_t{1} << 63);
#endif
}

// Writes base + i for each set bit i. It writes before it knows that there is anything to write, since a wasted store
// is cheaper than a branch that cannot be predicted.
HWY_INLINE void WritePositions(uint64_t bits, size_t base, uint32_t* to) {
#if HWY_TARGET == HWY_AVX3_DL
  // One instruction finds up to 16 of them, which makes the whole index about 1.5 times as fast.
  if (HWY_LIKELY(std::popcount(bits) <= 16)) {
    const hn::Full512<uint32_t> words;
    const auto packed = hn::Compress(hn::Iota(Bytes(), 0), hn::Mask<Bytes>{bits});
    const auto places = hn::PromoteTo(words, hn::LowerHalf(hn::LowerHalf(packed)));
    return hn::StoreU(hn::Add(places, hn::Set(words, static_cast<uint32_t>(base))), words, to);
  }
#endif
  do {
#pragma GCC unroll 6
    for (int i = 0; i < 6; ++i) {
      // Volatile, or the compiler gathers them in a vector first, which is slower.
      *static_cast<volatile uint32_t*>(to++) = static_cast<uint32_t>(base) + LowestSetBit(bits);
      bits &= bits - 1;
    }
  } while (bits != 0);
}

}  // namespace tailrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
