#include <bit>
#include <vector>

#include "functions/aggregate_families.h"

// bit_and, bit_or and bit_xor.
namespace tailrace {
namespace {

// One word of state: for bit_xor, which is its own inverse, and for the others if no row is ever taken out.
class FoldedBits final : public Accumulator {
 public:
  FoldedBits(AggregateKind kind, PayloadLayout& layout)
      : exclusive_(kind == AggregateKind::kBitXor),
        flip_(kind == AggregateKind::kBitAnd ? -1 : 0),
        count_(layout.Add<int64_t>()),
        bits_(layout.Add<int64_t>()) {}

  void Add(const AggregateInput& input) const override {
    const auto* values = input.values.Values<int64_t>();
    for (const uint32_t row : input.rows) {
      const int64_t weight = input.Weight(row);
      Fold(input.groups[row], exclusive_ && weight % 2 == 0 ? 0 : values[row] ^ flip_, weight);
    }
  }

  void Merge(Entries into, Entries from, int64_t sign) const override {
    for (size_t i = 0; i < into.size(); ++i) Fold(into[i], bits_.Get(from[i]), count_.Get(from[i]) * sign);
  }

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    if (count_.Get(group) == 0) return result.SetNull(row);
    result.Set(row, bits_.Get(group) ^ flip_);
  }

 private:
  void Fold(Entry group, int64_t bits, int64_t count) const {
    count_.Add(group, count);
    bits_.Set(group, exclusive_ ? bits_.Get(group) ^ bits : bits_.Get(group) | bits);
  }

  bool exclusive_;
  int64_t flip_;  // bit_and(x) is ~bit_or(~x).
  Slot<int64_t> count_;
  Slot<int64_t> bits_;
};

// How many values have each bit set.
class BitCounts final : public OwnedValue {
 public:
  void Add(uint64_t bits, int64_t weight) {
    Reach(std::bit_width(bits));
    for (; bits != 0; bits &= bits - 1) counts_[std::countr_zero(bits)] += weight;
  }
  void Add(const BitCounts& other, int64_t sign) {
    Reach(other.counts_.size());
    for (size_t bit = 0; bit < other.counts_.size(); ++bit) counts_[bit] += other.counts_[bit] * sign;
  }

  // The bits that at least `count` values have.
  int64_t BitsOfAtLeast(int64_t count) const {
    uint64_t bits = 0;
    for (size_t bit = 0; bit < counts_.size(); ++bit) {
      if (counts_[bit] >= count) bits |= uint64_t{1} << bit;
    }
    return static_cast<int64_t>(bits);
  }

  void Save(ByteWriter& out) const override {
    out.Put<uint8_t>(counts_.size());
    for (const int64_t count : counts_) out.Put(count);
  }
  void Restore(ByteReader& in) override {
    counts_.resize(in.Get<uint8_t>());
    for (int64_t& count : counts_) count = in.Get<int64_t>();
  }

 private:
  void Reach(size_t bits) { counts_.resize(std::max(counts_.size(), bits)); }

  std::vector<int64_t> counts_;  // Up to the highest bit seen.
};

class CountedBits final : public Accumulator {
 public:
  CountedBits(AggregateKind kind, PayloadLayout& layout)
      : needs_all_(kind == AggregateKind::kBitAnd),
        count_(layout.Add<int64_t>()),
        bits_(layout.AddOwned<BitCounts>()) {}

  void Add(const AggregateInput& input) const override {
    const auto* values = input.values.Values<int64_t>();
    for (const uint32_t row : input.rows) {
      count_.Add(input.groups[row], input.Weight(row));
      bits_.Get(input.groups[row]).Add(static_cast<uint64_t>(values[row]), input.Weight(row));
    }
  }

  void Merge(Entries into, Entries from, int64_t sign) const override {
    for (size_t i = 0; i < into.size(); ++i) {
      count_.Add(into[i], count_.Get(from[i]) * sign);
      if (const BitCounts* bits = bits_.Find(from[i])) bits_.Get(into[i]).Add(*bits, sign);
    }
  }

  void Finish(const int64_t* group, Column& result, size_t row) const override {
    if (count_.Get(group) == 0) return result.SetNull(row);
    result.Set(row, bits_.Find(group)->BitsOfAtLeast(needs_all_ ? count_.Get(group) : 1));
  }

 private:
  bool needs_all_;
  Slot<int64_t> count_;
  OwnedSlot<BitCounts> bits_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeBits(AggregateKind kind, GroupChanges changes, PayloadLayout& layout) {
  if (kind == AggregateKind::kBitXor || changes == GroupChanges::kInserts) {
    return std::make_unique<FoldedBits>(kind, layout);
  }
  return std::make_unique<CountedBits>(kind, layout);
}

}  // namespace tailrace
