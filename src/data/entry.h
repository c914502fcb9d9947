#pragma once

#include <memory>
#include <vector>

#include "base/bytes.h"

// An entry of keyed state is a row of 64-bit words: its hash, its key, then what its operator keeps. Those are plain
// bits, or pointers to values that the entry owns. The layout says which, so that a container can save, restore and
// free entries without knowing what they mean.
namespace tailrace {

using Entry = int64_t*;

// State that does not fit in a fixed number of words.
class OwnedValue {
 public:
  virtual ~OwnedValue() = default;
  virtual void Save(ByteWriter& out) const = 0;
  virtual void Restore(ByteReader& in) = 0;
};

// A place in an entry for a T, which is created on first use.
template <typename T>
struct OwnedSlot {
  size_t word = 0;

  T* Find(const int64_t* entry) const { return static_cast<T*>(LoadUnaligned<OwnedValue*>(entry + word)); }
  T& Get(Entry entry) const {
    if (entry[word] == 0) StoreUnaligned<OwnedValue*>(entry + word, new T());
    return *Find(entry);
  }
};

// A place in an entry for a plain T. It starts as zero bits.
template <typename T>
struct Slot {
  size_t word = 0;

  T Get(const int64_t* entry) const { return LoadUnaligned<T>(entry + word); }
  void Set(Entry entry, const T& value) const { StoreUnaligned(entry + word, value); }
  void Add(Entry entry, const T& amount) const { Set(entry, Get(entry) + amount); }
};

class PayloadLayout {
 public:
  struct Owned {
    size_t word;
    OwnedValue* (*create)();
  };

  explicit PayloadLayout(size_t first_word) : end_(first_word) {}

  template <typename T>
  Slot<T> Add() {
    const size_t word = end_;
    end_ += (sizeof(T) + 7) / 8;
    return {word};
  }
  template <typename T>
  OwnedSlot<T> AddOwned() {
    owned_.push_back({end_, []() -> OwnedValue* { return new T(); }});
    return {end_++};
  }

  size_t End() const { return end_; }
  const std::vector<Owned>& OwnedWords() const { return owned_; }

 private:
  size_t end_;
  std::vector<Owned> owned_;
};

}  // namespace tailrace
