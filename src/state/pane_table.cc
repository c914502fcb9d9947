#include "state/pane_table.h"

#include <array>
#include <bitset>
#include <utility>

#include "state/cold_entries.h"
#include "state/patch_chains.h"
#include "state/payload.h"

namespace tailrace {
namespace {

// An entry that owns more stays in memory: it is likely to be needed by every wave, and would be read whole each time.
constexpr size_t kHugeEntryBytes = size_t{1} << 20;

size_t OwnedBytes(const EntryLayout& layout, const int64_t* entry) {
  return layout.key.TextBytes(entry) + PayloadBytes(layout.payload, entry);
}

// For PatchChains.
struct EntryPayload {
  bool Save(ByteWriter& out, bool may_patch) const {
    return SavePayload(layout.payload, layout.key.Words(), entry, out, may_patch);
  }
  void NoteChanges(size_t most_bytes) const { NotePayloadChanges(layout.payload, entry, most_bytes); }

  const EntryLayout& layout;
  const int64_t* entry;
};

}  // namespace

struct PaneTable::Ledger {
  std::bitset<kKeyGroups> groups;  // Those that have a part.
  PatchChains chains;
  ByteWriter erased;  // The key group and the key of each.
  size_t erasures = 0;
};

// Applies saved changes, many at a time, since each is a miss in the cache.
class PaneTable::Loader {
 public:
  Loader(KeyTable& table, PatchChains& chains)
      : table_(table), layout_(table.Layout()), chains_(chains), words_(layout_.key.Words()) {}

  void Add(std::string_view saved_key, std::optional<std::string_view> value) {
    constexpr size_t kAtOnce = 1024;
    const PatchChains::SavedKey saved = PatchChains::Parse(saved_key);
    chains_.NoteLoaded(saved, !value);
    if (!value && saved.patch > 0) return;
    if (!value || values_.size() == kAtOnce) Finish();

    keys_.resize(keys_.size() + words_);
    Entry key = &keys_[keys_.size() - words_];
    ByteReader in(saved.key);
    layout_.key.Restore(key, in);
    if (value) return values_.push_back(*value);
    if (Entry entry = table_.Find(key)) table_.Erase(entry);
    keys_.clear();
  }

  void Finish() {
    entries_.resize(values_.size());
    for (size_t i = 0; i < entries_.size(); ++i) entries_[i] = &keys_[i * words_];
    table_.FindOrInsert(entries_, entries_.data());
    for (size_t i = 0; i < entries_.size(); ++i) {
      ByteReader in(values_[i]);
      RestorePayload(layout_.payload, words_, entries_[i], in);
    }
    keys_.clear();
    values_.clear();
  }

 private:
  KeyTable& table_;
  const EntryLayout& layout_;
  PatchChains& chains_;
  size_t words_;
  std::vector<int64_t> keys_;
  std::vector<std::string_view> values_;
  std::vector<Entry> entries_;
};

PaneTable::PaneTable(const EntryLayout& layout) : table_(layout) {}
PaneTable::~PaneTable() = default;

size_t PaneTable::Size() const { return table_.Size() + (cold_ ? cold_->Size() : 0); }

void PaneTable::FindOrInsert(std::span<const Entry> keys, Entry* found) {
  if (cold_) cold_->Fetch(keys, table_);
  table_.FindOrInsert(keys, found);
}

void PaneTable::Erase(Entry entry) {
  if (cold_) cold_->Forget(entry);
  // One that has come back from disk looks new to the table.
  if (ledger_ && (cold_ || table_.WasSaved(entry))) {
    ByteWriter key;
    table_.Layout().key.Save(entry, key);
    ledger_->erased.PutCount(KeyGroupOf(entry));
    ledger_->erased.PutText(key.Bytes());
    ++ledger_->erasures;
  }
  table_.Erase(entry);
}

void PaneTable::ListEntries(std::vector<Entry>& entries) {
  if (cold_) cold_->FetchAll(table_);
  table_.ListEntries(entries);
}

void PaneTable::NoteReplaced(Entry entry) {
  if (!ledger_) return;
  table_.FindOrInsert({&entry, 1}, &entry);
  if (ledger_->chains.Empty()) return;
  ByteWriter key;
  table_.Layout().key.Save(entry, key);
  ledger_->chains.Break(key.Bytes());
}

PaneTable::Ledger& PaneTable::GetLedger() {
  if (!ledger_) ledger_ = std::make_unique<Ledger>();
  return *ledger_;
}

size_t PaneTable::Load(const SavedParts& saved, PartId part) {
  GetLedger().groups.set(part.group);
  Loader loader(table_, ledger_->chains);
  size_t count = 0;
  saved.Read(part, [&](std::string_view changes) {
    ForEachChange(changes, [&](std::string_view key, std::optional<std::string_view> value) {
      loader.Add(key, value);
      count += 1;
    });
    loader.Finish();
  });
  return count;
}

void PaneTable::MarkAllSaved() {
  GetLedger().erased = {};
  ledger_->erasures = 0;
  table_.MarkAllSaved();
}

size_t PaneTable::CountUnsaved() const { return table_.CountUnsaved() + (ledger_ ? ledger_->erasures : 0); }

void PaneTable::Flush(size_t most, const Destination& to) {
  constexpr size_t kEntriesAtOnce = size_t{1} << 15;
  constexpr size_t kDeltaBytes = size_t{1} << 16;
  Ledger& ledger = GetLedger();
  std::array<Delta, kKeyGroups> deltas;
  const auto write = [&](uint32_t group) {
    ledger.groups.set(group);
    deltas[group].part = {to.pane, group};
    to.sink.Write(std::exchange(deltas[group], {}));
  };

  // All erasures go first, since a key may have come again.
  const ByteWriter erased = std::exchange(ledger.erased, {});
  for (ByteReader in(erased.Bytes()); !in.AtEnd();) {
    const uint64_t group = in.GetCount();
    ledger.chains.Erase(in.GetText(), deltas[to.by_key_group ? group : 0]);
  }
  most -= std::min(most, std::exchange(ledger.erasures, 0));

  const EntryLayout& layout = table_.Layout();
  ByteWriter key;
  while (const size_t count = std::min({most, table_.CountUnsaved(), kEntriesAtOnce})) {
    most -= count;
    for (const int64_t* entry : table_.TakeUnsaved(count)) {
      key.Bytes().clear();
      layout.key.Save(entry, key);
      const uint32_t group = to.GroupOf(entry);
      ledger.chains.Put(key.Bytes(), EntryPayload{layout, entry}, deltas[group]);
      if (deltas[group].changes.Bytes().size() >= kDeltaBytes) write(group);
    }
  }
  for (uint32_t group = 0; group < kKeyGroups; ++group) {
    if (deltas[group].count > 0) write(group);
  }
}

void PaneTable::DropSaved(const Destination& to) const {
  for (uint32_t group = 0; ledger_ && group < kKeyGroups; ++group) {
    if (ledger_->groups[group]) to.sink.Write({.part = {to.pane, group}, .replaces = true});
  }
}

bool PaneTable::IsSpilled() const { return cold_ && cold_->Size() > 0; }

size_t PaneTable::ResidentBytes() const {
  const EntryLayout& layout = table_.Layout();
  if (table_.Size() == 0) return 0;
  if (!layout.OwnsMemory()) return table_.Bytes();
  constexpr size_t kSampleSize = 16;
  const std::vector<Entry> sample = table_.Sample(kSampleSize);
  size_t owned = 0;
  for (const int64_t* entry : sample) {
    if (const size_t bytes = OwnedBytes(layout, entry); bytes < kHugeEntryBytes) owned += bytes;
  }
  return table_.Bytes() + owned * table_.Size() / std::max<size_t>(sample.size(), 1);
}

size_t PaneTable::CountBytes() const {
  size_t bytes = table_.Bytes();
  std::vector<Entry> entries;
  if (table_.Layout().OwnsMemory()) table_.ListEntries(entries);
  for (const int64_t* entry : entries) bytes += OwnedBytes(table_.Layout(), entry);
  return bytes;
}

// The whole table goes, which frees its memory at once. A key that is still in use costs one lookup on disk.
void PaneTable::Evict(bool with_huge_entries) {
  const EntryLayout& layout = table_.Layout();
  std::vector<Entry> entries;
  table_.ListEntries(entries);
  if (!with_huge_entries && layout.OwnsMemory()) {
    std::erase_if(entries, [&](Entry entry) { return OwnedBytes(layout, entry) >= kHugeEntryBytes; });
  }
  cold_->Store(entries);
  table_.EraseMany(entries);
  if (ledger_ && table_.Size() == 0) ledger_->chains.ForgetUnpatched();
}

}  // namespace tailrace
