#include "state/key_table.h"

#include <algorithm>
#include <bit>

namespace tailrace {
namespace {

constexpr uint64_t kPointerMask = (uint64_t{1} << 48) - 1;
// The lowest bits of a pointer to an entry are free.
constexpr uint64_t kWasSaved = 1;
constexpr uint64_t kUnchanged = 2;
constexpr uint64_t kSavedMarks = kWasSaved | kUnchanged;
constexpr size_t kMaxPageEntries = 1024;
constexpr size_t kCachedSlots = size_t{1} << 14;    // Smaller tables gain nothing from prefetching.
constexpr size_t kSmallSlots = size_t{1} << 14;     // Up to here a table grows fourfold.
constexpr size_t kLargeSlots = size_t{1} << 24;     // From here on it may be fuller: doubling costs 128 MB and a pause.
constexpr size_t kCachedEntries = size_t{1} << 16;  // In slots. Up to here a missed prefetch costs little.
constexpr size_t kPrefetchDistance = 12;

Entry EntryIn(uint64_t slot) { return std::bit_cast<Entry>(slot & kPointerMask & ~kSavedMarks); }
uint64_t SlotFor(const int64_t* entry) { return (entry[0] & ~kPointerMask) | std::bit_cast<uint64_t>(entry); }

size_t MostEntries(size_t slots) { return slots < kLargeSlots ? slots / 2 : slots / 3 * 2; }

template <typename Equal>
[[gnu::always_inline]] inline size_t FindSlot(std::span<const uint64_t> slots, const int64_t* key, const Equal& equal) {
  const size_t mask = slots.size() - 1;
  for (size_t index = key[0] & mask;; index = (index + 1) & mask) {
    const uint64_t slot = slots[index];
    if (slot == 0 || (((slot ^ key[0]) & ~kPointerMask) == 0 && equal(EntryIn(slot), key))) return index;
  }
}

// A slot, then the entry that it leads to, then its text: each for a nearer one of the keys that come next.
[[gnu::always_inline]] inline void PrefetchAhead(std::span<const uint64_t> slots, std::span<const Entry> keys,
                                                 size_t last_word, const KeyLayout* with_text) {
  if (keys.size() <= 3 * kPrefetchDistance / 2) return;
  const auto home = [&](size_t i) { return &slots[keys[i][0] & (slots.size() - 1)]; };
  if (keys.size() > 3 * kPrefetchDistance) __builtin_prefetch(home(3 * kPrefetchDistance));
  const size_t ahead = 3 * kPrefetchDistance / 2;
  // A third of the keys are not in their first slot. The bits of the hash that a slot has tell which is theirs.
  const auto any = [](const int64_t*, const int64_t*) { return true; };
  const uint64_t slot = slots.size() > kCachedEntries ? slots[FindSlot(slots, keys[ahead], any)] : *home(ahead);
  __builtin_prefetch(EntryIn(slot));
  __builtin_prefetch(std::bit_cast<Entry>((slot & kPointerMask) + last_word * sizeof(int64_t)));
  if (const size_t next = kPrefetchDistance / 2; with_text != nullptr && *home(next) != 0) {
    with_text->PrefetchText(EntryIn(*home(next)));
    with_text->PrefetchText(keys[next]);
  }
}

}  // namespace

KeyTable::~KeyTable() {
  if (!layout_.OwnsMemory()) return;
  std::vector<Entry> entries;
  ListEntries(entries);
  for (Entry entry : entries) FreeContents(entry);
}

size_t KeyTable::Bytes() const {
  const size_t spare = pages_.empty() ? 0 : pages_.back().capacity - pages_.back().used;
  return (slots_.size() + (size_ + erased_ + spare) * stride_) * sizeof(int64_t);
}

inline size_t KeyTable::Probe(const int64_t* key) const {
  return FindSlot(slots_, key, [this](const int64_t* a, const int64_t* b) { return layout_.key.Equal(a, b); });
}

void KeyTable::FindOrInsert(std::span<const Entry> keys, Entry* found) {
  const KeyLayout& key = layout_.key;
  // A key of one number has the hash and that number.
  if (key.Words() == 2) {
    return FindOrInsert(keys, found,
                        [](const int64_t* a, const int64_t* b) { return ((a[0] ^ b[0]) | (a[1] ^ b[1])) == 0; });
  }
  FindOrInsert(keys, found, [&](const int64_t* a, const int64_t* b) { return key.Equal(a, b); });
}

template <typename Equal>
void KeyTable::FindOrInsert(std::span<const Entry> keys, Entry* found, const Equal& equal) {
  const size_t last_word = stride_ - 1;
  const KeyLayout* with_text = layout_.key.HasText() ? &layout_.key : nullptr;
  std::span<uint64_t> slots = slots_;
  if (slots.size() > kCachedSlots) {
    for (Entry key : keys.first(std::min(keys.size(), 3 * kPrefetchDistance)))
      __builtin_prefetch(&slots[key[0] & (slots.size() - 1)]);
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    if (slots.size() > kCachedSlots) PrefetchAhead(slots, keys.subspan(i), last_word, with_text);
    uint64_t& slot = slots[FindSlot(slots, keys[i], equal)];
    if (slot != 0) {
      found[i] = EntryIn(slot);
      if ((slot & kUnchanged) != 0) [[unlikely]] {
        slot &= ~kUnchanged;
        changed_.push_back(found[i]);
      }
      continue;
    }
    found[i] = Append(keys[i]);
    slot = SlotFor(found[i]);
    if (size_ <= MostEntries(slots.size())) continue;
    Reindex(slots.size() * (slots.size() < kSmallSlots ? 4 : 2));
    slots = slots_;
  }
}

Entry KeyTable::Find(const int64_t* key) const { return EntryIn(slots_[Probe(key)]); }

size_t KeyTable::SlotOf(const int64_t* entry) const {
  const size_t mask = slots_.size() - 1;
  size_t index = entry[0] & mask;
  while (EntryIn(slots_[index]) != entry) index = (index + 1) & mask;
  return index;
}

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
  size_t hole = SlotOf(entry);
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

void KeyTable::EraseMany(std::span<const Entry> entries) {
  for (Entry entry : entries) {
    FreeContents(entry);
    entry[0] = 0;
  }
  Compact();
}

void KeyTable::Shrink() {
  if (erased_ > size_ + 16) Compact();
}

void KeyTable::Compact() {
  const std::vector<Page> old_pages = std::exchange(pages_, {});
  const size_t old_saved_places = std::exchange(saved_places_, 0);
  size_ = erased_ = 0;
  size_t place = 0;
  for (const Page& page : old_pages) {
    for (size_t i = 0; i < page.used; ++i, ++place) {
      const int64_t* entry = &page.words[i * stride_];
      if (IsErased(entry)) continue;
      std::copy_n(entry, stride_, Allocate());
      if (place < old_saved_places) ++saved_places_;
    }
  }
  Reindex(std::bit_ceil(size_ * 2 + 4));
}

void KeyTable::Reindex(size_t slots) {
  slots_ = std::vector<uint64_t>();  // First, so that the old and the new never take memory together.
  slots_.resize(slots);
  size_t place = 0;
  for (const Page& page : pages_) {
    for (size_t i = 0; i < page.used; ++i, ++place) {
      const int64_t* entry = &page.words[i * stride_];
      if (i + 2 * kPrefetchDistance < page.used)
        __builtin_prefetch(&slots_[entry[2 * kPrefetchDistance * stride_] & (slots - 1)]);
      if (IsErased(entry)) continue;
      size_t index = entry[0] & (slots - 1);
      while (slots_[index] != 0) index = (index + 1) & (slots - 1);
      slots_[index] = SlotFor(entry) | (place < saved_places_ ? kSavedMarks : 0);
    }
  }
  std::erase_if(changed_, IsErased);
  for (Entry& entry : changed_) entry = EntryIn(slots_[Probe(entry)] &= ~kUnchanged);  // It may have moved.
}

void KeyTable::ListEntries(std::vector<Entry>& entries) const {
  if (entries.empty()) entries.reserve(size_);
  for (const Page& page : pages_) {
    for (size_t i = 0; i < page.used; ++i) {
      if (!IsErased(&page.words[i * stride_])) entries.push_back(&page.words[i * stride_]);
    }
  }
}

std::vector<Entry> KeyTable::Sample(size_t count) const {
  std::vector<Entry> sample;
  if (size_ <= count) {
    ListEntries(sample);
    return sample;
  }
  for (size_t i = 0; i < count; ++i) {
    size_t index = i * slots_.size() / count;
    while (slots_[index] == 0) index = (index + 1) & (slots_.size() - 1);
    sample.push_back(EntryIn(slots_[index]));
  }
  return sample;
}

// The new ones go first: an entry that has changed once is more likely to do so again.
std::vector<Entry> KeyTable::TakeUnsaved(size_t count) {
  std::vector<Entry> taken;
  taken.reserve(count);
  size_t first = size_ + erased_;  // The place at which the page starts.
  auto page = pages_.end();
  while (first > saved_places_) first -= (--page)->used;
  for (; page != pages_.end() && taken.size() < count; first += page++->used) {
    for (; saved_places_ < first + page->used && taken.size() < count; ++saved_places_) {
      taken.push_back(&page->words[(saved_places_ - first) * stride_]);
    }
  }
  const auto end = changed_.begin() + static_cast<ptrdiff_t>(count - taken.size());
  taken.insert(taken.end(), changed_.begin(), end);
  changed_.erase(changed_.begin(), end);
  if (changed_.empty()) changed_.shrink_to_fit();

  std::erase_if(taken, IsErased);
  for (size_t i = 0; i < taken.size(); ++i) {
    if (i + kPrefetchDistance < taken.size())
      __builtin_prefetch(&slots_[taken[i + kPrefetchDistance][0] & (slots_.size() - 1)]);
    slots_[SlotOf(taken[i])] |= kSavedMarks;
  }
  return taken;
}

void KeyTable::MarkAllSaved() {
  saved_places_ = size_ + erased_;
  changed_.clear();
  for (uint64_t& slot : slots_) slot |= slot != 0 ? kSavedMarks : 0;
}

bool KeyTable::WasSaved(const int64_t* entry) const { return (slots_[SlotOf(entry)] & kWasSaved) != 0; }

void KeyTable::FreeContents(Entry entry) const {
  layout_.key.FreeText(entry);
  for (const auto& owned : layout_.payload.OwnedWords()) delete LoadUnaligned<OwnedValue*>(entry + owned.word);
}

}  // namespace tailrace
