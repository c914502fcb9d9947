#pragma once

#include <bit>
#include <span>
#include <vector>

#include "data/batch.h"
#include "data/entry.h"

namespace tailrace {

// State is divided into this many key groups, whatever the number of workers.
inline constexpr size_t kKeyGroups = 128;

inline size_t KeyGroupOf(const int64_t* key) { return static_cast<uint64_t>(key[0]) >> 40 & (kKeyGroups - 1); }

// Encodes keys of any shape as a fixed number of words, so that one hash table serves them all:
//
//   hash, with a bit for NULL for each of 8 columns | such bits for any others | one or two words per column
//
// Text of up to 15 bytes lies in its two words; longer text is a pointer and a length. An entry starts with its key,
// so an entry of one table can be looked up in another as it is.
class KeyLayout {
 public:
  // With `exact`, 0.0 and -0.0 are two keys: that is for storing rows, not for grouping them.
  explicit KeyLayout(std::vector<Type> types, bool exact = false);

  // With the hash.
  size_t Words() const { return words_; }
  size_t Columns() const { return types_.size(); }

  // The key of every row, from the leading columns. Long text points into the batch.
  void Encode(const Batch& batch, std::vector<int64_t>& words, std::vector<Entry>& keys) const;
  // Text is copied.
  std::vector<Column> Decode(std::span<const Entry> keys) const;

  bool Equal(const int64_t* a, const int64_t* b) const {
    int64_t different = 0;
    for (size_t i = 0; i < words_; ++i) different |= a[i] ^ b[i];
    return different == 0 || (a[0] == b[0] && EqualByText(a, b));
  }

  // Long text has a pointer, and then its length, negated.
  static bool IsLong(const int64_t* words) { return words[1] < 0; }
  bool HasText() const { return !text_words_.empty(); }
  [[gnu::always_inline]] void PrefetchText(const int64_t* key) const {
    for (const size_t word : text_words_) {
      if (IsLong(key + word)) __builtin_prefetch(std::bit_cast<const char*>(key[word]));
    }
  }
  // Makes a key independent of the batch that it came from, and undoes that.
  void CopyText(Entry key) const;
  void FreeText(Entry key) const;
  // The size of those copies.
  size_t TextBytes(const int64_t* key) const;

  void Save(const int64_t* key, ByteWriter& out) const;
  // Long text points into the input.
  void Restore(Entry key, ByteReader& in) const;
  // As bytes that sort as its columns do, NULL last.
  void AppendOrdered(const int64_t* key, std::string& out) const;

 private:
  bool EqualByText(const int64_t* a, const int64_t* b) const;

  std::vector<Type> types_;
  bool exact_;
  std::vector<size_t> first_words_;
  std::vector<size_t> text_words_;
  size_t words_;
};

}  // namespace tailrace
