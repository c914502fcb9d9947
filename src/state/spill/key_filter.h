#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tailrace {

// The hashes of the keys that have been evicted, so that a new key is not looked for on disk. It is a Bloom filter that
// grows, at about two bytes a key, and is wrong about a few keys in a hundred that were never added.
// Only the low 32 bits of a hash count.
class KeyFilter {
 public:
  void Add(uint64_t hash) {
    if (MayHold(hash)) return;
    if (room_ == 0) {
      layers_.emplace_back(layers_.empty() ? kFirstWords : layers_.back().size() * 2);
      room_ = layers_.back().size() * kKeysPerWord;
    }
    --room_;
    layers_.back()[WordOf(hash, layers_.back())] |= BitsOf(hash);
  }

  bool MayHold(uint64_t hash) const {
    const uint64_t bits = BitsOf(hash);
    bool found = false;
    for (const std::vector<uint64_t>& layer : layers_) found |= (layer[WordOf(hash, layer)] & bits) == bits;
    return found;
  }

  bool Empty() const { return layers_.empty(); }

 private:
  static constexpr size_t kFirstWords = 256;
  static constexpr size_t kKeysPerWord = 4;

  static size_t WordOf(uint64_t hash, const std::vector<uint64_t>& layer) { return hash & (layer.size() - 1); }
  static uint64_t BitsOf(uint64_t hash) {
    const uint64_t mixed = static_cast<uint32_t>(hash) * uint64_t{0x9E3779B97F4A7C15};
    uint64_t bits = 0;
    for (int shift = 34; shift < 64; shift += 6) bits |= uint64_t{1} << (mixed >> shift & 63);
    return bits;
  }

  std::vector<std::vector<uint64_t>> layers_;
  size_t room_ = 0;  // In the last layer.
};

}  // namespace tailrace
