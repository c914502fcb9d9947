#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <bit>
#include <string>

#include "base/hash.h"
#include "data/entry.h"
#include "data/patched_value.h"
#include "data/type.h"

// Multisets of values, one per entry. Counts may be negative, since a bag can also hold a change.
namespace tailrace {

// The type that keeps a copy of a stored value.
template <typename T>
using Kept = std::conditional_t<std::is_same_v<T, std::string_view>, std::string, T>;

template <typename T>
struct ValueTraits {
  struct Less {
    using is_transparent = void;
    bool operator()(const T& a, const T& b) const { return ValueLess(a, b); }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(const T& a, const T& b) const { return ValueEqual(a, b); }
  };
  struct Hash {
    using is_transparent = void;
    size_t operator()(const T& value) const {
      if constexpr (sizeof(T) == sizeof(uint64_t)) {
        return HashCombine(kHashSeed, std::bit_cast<uint64_t>(value));
      } else if constexpr (std::is_same_v<T, std::string_view>) {
        return HashBytes(value);
      } else {
        return HashBytes({reinterpret_cast<const char*>(&value), sizeof value});
      }
    }
  };
};

template <typename T, typename Map>
class Bag final : public PatchedBag<T> {
 public:
  // Each gives the count from before.
  int64_t Add(const T& value, int64_t count) {
    return Update(value, [count](int64_t before) { return before + count; });
  }
  template <typename Change>
  int64_t Update(const T& value, const Change& change) {
    const auto found = counts_.try_emplace(value, 0).first;
    const int64_t before = found->second;
    found->second = change(before);
    this->NoteAdded(value, found->second - before);
    if (found->second == 0) Erase(found);
    return before;
  }
  const Map& Counts() const { return counts_; }
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    if constexpr (requires { counts_.ForEach(visit); }) {
      counts_.ForEach(visit);
    } else {
      for (const auto& [value, count] : counts_) visit(value, count);
    }
  }

  size_t CountBytes() const override { return this->BytesOf(counts_.size()); }
  void Save(ByteWriter& out) const override { SaveCounts(*this, out); }
  void Restore(ByteReader& in) override {
    RestoreCounts<T>(in, [this](const T& value, int64_t count) { Add(value, count); });
  }

 private:
  [[gnu::noinline]] void Erase(typename Map::iterator found) {
    counts_.erase(found);
    if constexpr (requires { counts_.capacity(); }) {  // A hash table does not shrink by itself.
      if (counts_.capacity() > 8 * counts_.size() + 64) counts_.rehash(0);
    }
  }

  Map counts_;
};

template <typename T>
using HashBag =
    Bag<T, absl::flat_hash_map<Kept<T>, int64_t, typename ValueTraits<T>::Hash, typename ValueTraits<T>::Equal>>;

template <typename T>
using OrderedBag = Bag<T, absl::btree_map<Kept<T>, int64_t, typename ValueTraits<T>::Less>>;

}  // namespace tailrace
