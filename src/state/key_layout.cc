#include "state/key_layout.h"

#include <algorithm>
#include <bit>

#include "base/hash.h"
#include "data/compact_bytes.h"
#include "data/ordered_bytes.h"

namespace tailrace {
namespace {

static_assert(std::endian::native == std::endian::little, "the length of short text is its last byte");

constexpr size_t kMaxInlineText = 15;
// No hash is zero, which marks an erased entry.
constexpr int64_t kHashMark = int64_t{1} << 47;

// Nothing reads these bits of a hash: a slot goes by the lowest 32, and a key group by those from 40 on.
constexpr size_t kFirstNullBit = 32;
constexpr size_t kNullsInHash = 8;
constexpr uint64_t kNullBits = ((uint64_t{1} << kNullsInHash) - 1) << kFirstNullBit;

// Among all bits of a key.
size_t NullBitOf(size_t column) { return column < kNullsInHash ? kFirstNullBit + column : 64 + column - kNullsInHash; }
bool IsNullIn(const int64_t* key, size_t column) {
  return (key[NullBitOf(column) / 64] >> (NullBitOf(column) % 64) & 1) != 0;
}
void SetNullIn(Entry key, size_t column) { key[NullBitOf(column) / 64] |= int64_t{1} << (NullBitOf(column) % 64); }

std::string_view TextAt(const int64_t* words) {
  if (KeyLayout::IsLong(words)) return {LoadUnaligned<const char*>(words), static_cast<size_t>(-words[1])};
  return {reinterpret_cast<const char*>(words), static_cast<size_t>(words[1] >> 56)};
}

template <typename T>
T ValueAt(const int64_t* words) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return TextAt(words);
  } else {
    return LoadUnaligned<T>(words);
  }
}

// Writes a value into words that are zero, and folds it into the hash.
template <typename T>
uint64_t Put(const T& value, int64_t* words, uint64_t hash) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    if (value.size() > kMaxInlineText) {
      StoreUnaligned(words, value.data());
      words[1] = -std::ssize(value);
      return HashCombine(hash, HashBytes(value));
    }
    value.copy(reinterpret_cast<char*>(words), value.size());
    words[1] |= std::ssize(value) << 56;
  } else {
    StoreUnaligned(words, value);
  }
  hash = HashCombine(hash, words[0]);
  return sizeof(T) > 8 ? HashCombine(hash, words[1]) : hash;
}

}  // namespace

KeyLayout::KeyLayout(std::vector<Type> types, bool exact)
    : types_(std::move(types)), exact_(exact), words_(1 + (types_.size() + 63 - kNullsInHash) / 64) {
  for (const Type type : types_) {
    first_words_.push_back(words_);
    if (type.GetStorage() == Storage::kText) text_words_.push_back(words_);
    words_ += WithStorage(type, []<typename T>(std::type_identity<T>) { return (sizeof(T) + 7) / 8; });
  }
}

void KeyLayout::Encode(const Batch& batch, std::vector<int64_t>& words, std::vector<Entry>& keys) const {
  const size_t stride = words_;
  words.assign(batch.rows * stride, 0);
  keys.resize(batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    keys[row] = &words[row * stride];
    keys[row][0] = static_cast<int64_t>(kHashSeed) | kHashMark;
  }
  for (size_t i = 0; i < types_.size(); ++i) {
    WithStorage(types_[i], [&]<typename T>(std::type_identity<T>) {
      const T* values = batch.columns[i].Values<T>();
      const bool* nulls = batch.columns[i].Nulls();
      const size_t first_word = first_words_[i];
      const uint64_t kept_bits = i + 1 < types_.size() ? ~uint64_t{0} : ~kNullBits;
      int64_t* key = words.data();
      for (size_t row = 0, rows = batch.rows; row < rows; ++row, key += stride) {
        if constexpr (std::is_same_v<T, std::string_view>) {
          constexpr size_t kRowsAhead = 16;
          if (row + kRowsAhead < rows && nulls == nullptr) __builtin_prefetch(values[row + kRowsAhead].data());
        }
        const uint64_t hash = nulls != nullptr && nulls[row]
                                  ? HashCombine(key[0], kHashSeed)
                                  : Put(exact_ ? values[row] : Canonical(values[row]), key + first_word, key[0]);
        key[0] = static_cast<int64_t>(hash & kept_bits) | kHashMark;
      }
    });
  }
  for (size_t i = 0; i < types_.size(); ++i) {
    const bool* nulls = batch.columns[i].Nulls();
    for (size_t row = 0; nulls != nullptr && row < batch.rows; ++row) {
      if (nulls[row]) SetNullIn(keys[row], i);
    }
  }
}

std::vector<Column> KeyLayout::Decode(std::span<const Entry> keys) const {
  std::vector<Column> columns;
  for (size_t i = 0; i < types_.size(); ++i) {
    Column& column = columns.emplace_back(types_[i], keys.size());
    WithStorage(types_[i], [&]<typename T>(std::type_identity<T>) {
      for (size_t row = 0; row < keys.size(); ++row) {
        const int64_t* words = keys[row] + first_words_[i];
        if (IsNullIn(keys[row], i)) {
          column.SetNull(row);
        } else {
          column.Set(row, ValueAt<T>(words));
        }
      }
    });
  }
  return columns;
}

bool KeyLayout::EqualByText(const int64_t* a, const int64_t* b) const {
  size_t from = 0;
  for (const size_t text : text_words_) {
    if (!std::equal(a + from, a + text, b + from) || TextAt(a + text) != TextAt(b + text)) return false;
    from = text + 2;
  }
  return std::equal(a + from, a + words_, b + from);
}

void KeyLayout::CopyText(Entry key) const {
  for (const size_t word : text_words_) {
    if (!IsLong(key + word)) continue;
    const std::string_view text = TextAt(key + word);
    char* copy = new char[text.size()];
    text.copy(copy, text.size());
    StoreUnaligned(key + word, copy);
  }
}

void KeyLayout::FreeText(Entry key) const {
  for (const size_t word : text_words_) {
    if (IsLong(key + word)) delete[] LoadUnaligned<char*>(key + word);
  }
}

size_t KeyLayout::TextBytes(const int64_t* key) const {
  size_t bytes = 0;
  for (const size_t word : text_words_) bytes += IsLong(key + word) ? TextAt(key + word).size() : 0;
  return bytes;
}

// The bits for NULL, as a count for each 64 columns, and then each other value, compactly.
void KeyLayout::Save(const int64_t* key, ByteWriter& out) const {
  for (size_t first = 0; first < types_.size(); first += 64) {
    uint64_t nulls = 0;
    for (size_t i = first; i < std::min(first + 64, types_.size()); ++i) nulls |= uint64_t{IsNullIn(key, i)} << i % 64;
    out.PutCount(nulls);
  }
  for (size_t i = 0; i < types_.size(); ++i) {
    if (IsNullIn(key, i)) continue;
    WithStorage(types_[i],
                [&]<typename T>(std::type_identity<T>) { PutCompact(out, ValueAt<T>(key + first_words_[i])); });
  }
}

void KeyLayout::Restore(Entry key, ByteReader& in) const {
  std::fill_n(key, words_, 0);
  uint64_t nulls = 0;
  for (size_t i = 0; i < types_.size(); ++i, nulls >>= 1) {
    if (i % 64 == 0) nulls = in.GetCount();
    if ((nulls & 1) != 0) SetNullIn(key, i);
  }
  uint64_t hash = kHashSeed | kHashMark;
  for (size_t i = 0; i < types_.size(); ++i) {
    const auto put = [&]<typename T>(std::type_identity<T>) {
      return Put(GetCompact<T>(in), key + first_words_[i], hash);
    };
    hash = (IsNullIn(key, i) ? HashCombine(hash, kHashSeed) : WithStorage(types_[i], put)) | kHashMark;
  }
  key[0] |= static_cast<int64_t>(types_.empty() ? hash : hash & ~kNullBits);
}

void KeyLayout::AppendOrdered(const int64_t* key, std::string& out) const {
  for (size_t i = 0; i < types_.size(); ++i) {
    if (IsNullIn(key, i)) {
      out += ordered::kNullLast;
      continue;
    }
    WithStorage(types_[i], [&]<typename T>(std::type_identity<T>) {
      const T value = ValueAt<T>(key + first_words_[i]);
      const size_t start = out.size();
      out.resize(start + ordered::Room(value));
      out.resize(ordered::Put(&out[start], value) - out.data());
    });
  }
}

}  // namespace tailrace
