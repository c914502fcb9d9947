// Highway compiles this file once for each instruction set, and one is picked at run time.
#include <bit>

#include "formats/csv_index.h"
#include "formats/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/csv_index_simd.cc"
#include <hwy/foreach_target.h>

#include "formats/simd_chunk-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tailrace::HWY_NAMESPACE {
namespace {

// One bit for each byte of a chunk.
struct Chunk {
  uint64_t delimiters = 0;
  uint64_t newlines = 0;
  uint64_t quotes = 0;
};

HWY_INLINE Chunk Classify(const char* from, char delimiter, hn::Vec<Bytes>& seen) {
  Chunk chunk;
#pragma GCC unroll 4
  for (size_t i = 0; i < kChunk; i += hn::MaxLanes(Bytes())) {
    const hn::Vec<Bytes> bytes = hn::LoadU(Bytes(), reinterpret_cast<const uint8_t*>(from) + i);
    seen = hn::Or(seen, bytes);
    chunk.delimiters |= Matches(bytes, delimiter) << i;
    chunk.newlines |= Matches(bytes, '\n') << i;
    chunk.quotes |= Matches(bytes, '"') << i;
  }
  return chunk;
}

HWY_INLINE bool HasQuote(const char* from) {
  hn::Mask<Bytes> quotes = hn::FirstN(Bytes(), 0);
#pragma GCC unroll 4
  for (size_t i = 0; i < kChunk; i += hn::MaxLanes(Bytes())) {
    const hn::Vec<Bytes> bytes = hn::LoadU(Bytes(), reinterpret_cast<const uint8_t*>(from) + i);
    quotes = hn::Or(quotes, hn::Eq(bytes, hn::Set(Bytes(), '"')));
  }
  return !hn::AllFalse(Bytes(), quotes);
}

// Sets each bit that has an odd number of set bits at or below it.
HWY_INLINE uint64_t PrefixXor(uint64_t bits) {
#pragma GCC unroll 6
  for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
  return bits;
}

// Takes every quote to open or close a quoted stretch, and checks that this is so.
class QuoteTracker {
 public:
  bool Inside() const { return inside_ != 0; }
  bool IsIdle() const { return (inside_ | just_closed_) == 0; }

  // Gives the bytes between quotes. False if a quote is out of place.
  HWY_INLINE bool Advance(const Chunk& chunk, std::string_view bytes, size_t base, char delimiter, uint64_t& quoted) {
    quoted = PrefixXor(chunk.quotes) ^ inside_;
    const uint64_t special = chunk.delimiters | chunk.newlines | chunk.quotes;
    const bool starts_field = base == 0 || bytes[base - 1] == delimiter || bytes[base - 1] == '\n';
    const uint64_t may_open = special << 1 | just_closed_ | (starts_field ? 1 : 0);
    if ((chunk.quotes & quoted & ~may_open) != 0) return false;
    const uint64_t closing = chunk.quotes & ~quoted;
    for (uint64_t after = (closing << 1 | just_closed_) & ~special; after != 0; after &= after - 1) {
      const size_t at = base + std::countr_zero(after);
      if (at < bytes.size() && (bytes[at] != '\r' || (at + 1 < bytes.size() && bytes[at + 1] != '\n'))) return false;
    }
    inside_ = 0 - (quoted >> 63);
    just_closed_ = closing >> 63;
    return true;
  }

 private:
  uint64_t inside_ = 0;  // All ones, or none.
  uint64_t just_closed_ = 0;
};

struct IndexWriter {
  HWY_INLINE void Add(const Chunk& chunk, size_t base, uint64_t quoted) {
    const uint64_t separators = (chunk.delimiters | chunk.newlines) & ~quoted;
    uint32_t* line = lines;
    uint64_t newlines = chunk.newlines;
    do {
      *line = static_cast<uint32_t>(fields + std::popcount(separators & (newlines ^ (newlines - 1))));
      if (HWY_UNLIKELY(quoted != 0) && (newlines & (0 - newlines) & quoted) != 0) *line = CsvIndex::kQuoted;
      ++line;
      newlines &= newlines - 1;
    } while (HWY_UNLIKELY(newlines != 0));
    lines += std::popcount(chunk.newlines);
    WritePositions(separators, base, ends + fields);
    fields += std::popcount(separators);
  }

  uint32_t* ends;
  uint32_t* lines;
  size_t fields = 0;
};

bool IndexChunks(std::string_view bytes, char delimiter, CsvIndex& index) {
  IndexWriter writer{index.ends.get() + 1, index.lines.get()};
  hn::Vec<Bytes> seen = hn::Zero(Bytes());
  size_t base = 0;
  // Many files have no quote at all, and without them the loop is a quarter shorter.
  for (const size_t whole = bytes.size() / kChunk * kChunk; base < whole; base += kChunk) {
    if (HWY_UNLIKELY(HasQuote(bytes.data() + base))) break;
    writer.Add(Classify(bytes.data() + base, delimiter, seen), base, 0);
  }
  QuoteTracker tracker;
  bool has_quotes = false;
  for (; base < bytes.size(); base += kChunk) {
    Chunk chunk = Classify(bytes.data() + base, delimiter, seen);
    if (HWY_UNLIKELY(bytes.size() - base < kChunk)) {
      const uint64_t real = (uint64_t{1} << (bytes.size() - base)) - 1;
      chunk = {chunk.delimiters & real, chunk.newlines & real, chunk.quotes & real};
    }
    uint64_t quoted = 0;
    if (chunk.quotes != 0 || !tracker.IsIdle()) {
      has_quotes = true;
      if (!tracker.Advance(chunk, bytes, base, delimiter, quoted)) return false;
    }
    writer.Add(chunk, base, quoted);
  }
  index.field_count = writer.fields;
  index.line_count = writer.lines - index.lines.get();
  index.has_quotes = has_quotes;
  index.is_ascii = IsAscii(seen);
  index.ends_quoted = tracker.Inside();
  return true;
}

}  // namespace
}  // namespace tailrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tailrace {

bool CsvIndex::BuildWithSimd(std::string_view bytes, char delimiter) {
  return TR_BEST_SIMD(IndexChunks)(bytes, delimiter, *this);
}

}  // namespace tailrace
#endif
