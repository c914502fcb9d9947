#include "state/key_layout.h"

#include <algorithm>
#include <bit>

#include "base/hash.h"

namespace tailrace {
namespace {

static_assert(std::endian::native == std::endian::little, "the length of short text is its last byte");

constexpr size_t kMaxInlineText = 15;
// No hash is zero, which marks an erased entry.
constexpr int64_t kHashMark = int64_t{1} << 47;

// Long text has its length, negated, in the second word.
bool IsLong(const int64_t* words) { return words[1] < 0; }

std::string_view TextAt(const int64_t* words) {
  if (IsLong(words)) return {LoadUnaligned<const char*>(words), static_cast<size_t>(-words[1])};
  return {reinterpret_cast<const char*>(words), static_cast<size_t>(words[1] >> 56)};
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
    : types_(std::move(types)), exact_(exact), words_(1 + (types_.size() + 63) / 64) {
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
      int64_t* key = words.data();
      for (size_t row = 0, rows = batch.rows; row < rows; ++row, key += stride) {
        if (nulls != nullptr && nulls[row]) {
          key[1 + i / 64] |= int64_t{1} << (i % 64);
          key[0] = static_cast<int64_t>(HashCombine(key[0], kHashSeed)) | kHashMark;
        } else {
          const T value = exact_ ? values[row] : Canonical(values[row]);
          key[0] = static_cast<int64_t>(Put(value, key + first_word, key[0])) | kHashMark;
        }
      }
    });
  }
}

std::vector<Column> KeyLayout::Decode(std::span<const Entry> keys) const {
  std::vector<Column> columns;
  for (size_t i = 0; i < types_.size(); ++i) {
    Column& column = columns.emplace_back(types_[i], keys.size());
    WithStorage(types_[i], [&]<typename T>(std::type_identity<T>) {
      for (size_t row = 0; row < keys.size(); ++row) {
        const int64_t* words = keys[row] + first_words_[i];
        if ((keys[row][1 + i / 64] >> (i % 64) & 1) != 0) {
          column.SetNull(row);
        } else if constexpr (std::is_same_v<T, std::string_view>) {
          column.Set(row, TextAt(words));
        } else {
          column.Set(row, LoadUnaligned<T>(words));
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

void KeyLayout::Save(const int64_t* key, ByteWriter& out) const {
  for (size_t word = 0; word < words_; ++word) {
    const bool is_pointer = std::ranges::binary_search(text_words_, word) && IsLong(key + word);
    out.Put<int64_t>(is_pointer ? 0 : key[word]);
  }
  for (const size_t word : text_words_) {
    if (IsLong(key + word)) out.Put(TextAt(key + word));
  }
}

void KeyLayout::Restore(Entry key, ByteReader& in) const {
  for (size_t word = 0; word < words_; ++word) key[word] = in.Get<int64_t>();
  for (const size_t word : text_words_) {
    if (IsLong(key + word)) StoreUnaligned(key + word, in.Get<std::string_view>().data());
  }
}

}  // namespace tailrace
