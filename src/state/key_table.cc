#include "state/key_table.h"

#include <algorithm>
#include <bit>

namespace tailrace {
namespace {

constexpr uint64_t kPointerMask = (uint64_t{1} << 48) - 1;
constexpr size_t kMaxPageEntries = 1024;
constexpr size_t kCachedSlots = size_t{1} << 14;  // Smaller tables gain nothing from prefetching.
constexpr size_t kPrefetchDistance = 8;

Entry EntryIn(uint64_t slot) { return std::bit_cast<Entry>(slot & kPointerMask); }
uint64_t SlotFor(const int64_t* entry) { return (entry[0] & ~kPointerMask) | std::bit_cast<uint64_t>(entry); }

}  // namespace

KeyTable::~KeyTable() {
  if (!layout_.key.HasText() && layout_.payload.OwnedWords().empty()) return;
  std::vector<Entry> entries;
  ListEntries(entries);
  for (Entry entry : entries) FreeContents(entry);
}

size_t KeyTable::Bytes() const {
  size_t words = slots_.size();
  for (const Page& page : pages_) words += page.capacity * stride_;
  return words * sizeof(int64_t);
}

inline size_t KeyTable::Probe(const int64_t* key) const {
  const size_t mask = slots_.size() - 1;
  for (size_t index = key[0] & mask;; index = (index + 1) & mask) {
    const uint64_t slot = slots_[index];
    if (slot == 0 || (((slot ^ key[0]) & ~kPointerMask) == 0 && layout_.key.Equal(EntryIn(slot), key))) return index;
  }
}

void KeyTable::FindOrInsert(std::span<const Entry> keys, Entry* found) {
  for (size_t i = 0; i < keys.size(); ++i) {
    if (slots_.size() > kCachedSlots && i + 2 * kPrefetchDistance < keys.size()) {
      const size_t mask = slots_.size() - 1;
      __builtin_prefetch(&slots_[keys[i + 2 * kPrefetchDistance][0] & mask]);
      __builtin_prefetch(EntryIn(slots_[keys[i + kPrefetchDistance][0] & mask]));
    }
    uint64_t& slot = slots_[Probe(keys[i])];
    if (slot != 0) {
      found[i] = EntryIn(slot);
      continue;
    }
    found[i] = Append(keys[i]);
    slot = SlotFor(found[i]);
    if (size_ * 2 > slots_.size()) Reindex(slots_.size() * (slots_.size() < kCachedSlots ? 4 : 2));
  }
}

Entry KeyTable::Find(const int64_t* key) const { return EntryIn(slots_[Probe(key)]); }

Entry KeyTable::Allocate() {
  if (pages_.empty() || pages_.back().used == pages_.back().capacity) {
    const size_t capacity = std::clamp<size_t>(size_ * 2, 1, kMaxPageEntries);
    pages_.push_back({std::make_unique<int64_t[]>(capacity * stride_), 0, capacity});
  }
  ++size_;
  return &pages_.back().words[pages_.back().used++ * stride_];
}

Entry KeyTable::Append(const int64_t* key) {
  Entry entry = Allocate();
  for (size_t word = 0; word < layout_.key.Words(); ++word) entry[word] = key[word];
  if (layout_.key.HasText()) layout_.key.CopyText(entry);
  return entry;
}

// Later slots of the same run move up into the hole, so there are no tombstones to lengthen a probe.
void KeyTable::Erase(Entry entry) {
  const size_t mask = slots_.size() - 1;
  size_t hole = entry[0] & mask;
  while (EntryIn(slots_[hole]) != entry) hole = (hole + 1) & mask;
  for (size_t index = (hole + 1) & mask; slots_[index] != 0; index = (index + 1) & mask) {
    const size_t home = EntryIn(slots_[index])[0] & mask;
    if (((index - home) & mask) < ((index - hole) & mask)) continue;
    slots_[hole] = slots_[index];
    hole = index;
  }
  slots_[hole] = 0;
  FreeContents(entry);
  entry[0] = 0;
  --size_;
  ++erased_;
}

void KeyTable::Shrink() {
  if (erased_ <= size_ + 16) return;
  std::vector<Entry> entries;
  ListEntries(entries);
  const std::vector<Page> old_pages = std::exchange(pages_, {});
  size_ = erased_ = 0;
  for (const int64_t* entry : entries) std::copy_n(entry, stride_, Allocate());
  Reindex(std::bit_ceil(size_ * 2 + 4));
}

void KeyTable::Reindex(size_t slots) {
  slots_ = std::vector<uint64_t>(slots);
  for (const Page& page : pages_) {
    for (size_t i = 0; i < page.used; ++i) {
      const int64_t* entry = &page.words[i * stride_];
      if (IsErased(entry)) continue;
      size_t index = entry[0] & (slots - 1);
      while (slots_[index] != 0) index = (index + 1) & (slots - 1);
      slots_[index] = SlotFor(entry);
    }
  }
}

void KeyTable::ListEntries(std::vector<Entry>& entries) const {
  if (entries.empty()) entries.reserve(size_);
  for (const Page& page : pages_) {
    for (size_t i = 0; i < page.used; ++i) {
      if (!IsErased(&page.words[i * stride_])) entries.push_back(&page.words[i * stride_]);
    }
  }
}

void KeyTable::FreeContents(Entry entry) const {
  layout_.key.FreeText(entry);
  for (const auto& owned : layout_.payload.OwnedWords()) delete LoadUnaligned<OwnedValue*>(entry + owned.word);
}

}  // namespace tailrace
