#include <utility>

#include "base/hash.h"
#include "state/row_index_part.h"

// Key groups take turns to be evicted whole, so nothing has to note what is used: a key that is hot comes back once
// in each round. On disk, the value of a key is its records as entries, without the key's bytes in front.
namespace tailrace {
namespace {

constexpr size_t kLargestEvictedKey = size_t{256} << 20;  // It would take three times that to move it.

}  // namespace

void RowIndex::SpillTo(Spiller& spiller) { cold_.emplace(spiller, static_cast<Spillable&>(*this)); }

std::shared_ptr<void> RowIndex::Pin() const {
  std::shared_ptr<void> pin = pin_.lock();
  if (!pin) pin_ = pin = std::make_shared<char>();
  return pin;
}

void RowIndex::Relieve() const {
  if (cold_) cold_->Relieve();
}

size_t RowIndex::Part::ResidentBytes() const {
  constexpr size_t kBytesBesideRecord = 32;  // Its header, the allocator's rounding, and a pointer to it.
  const size_t rows = size - evicted_rows;
  const size_t records = (rows - std::min(rows, unevictable_rows)) * (kBytesBesideRecord + made_bytes / (made + 1));
  const size_t table = rows == 0 ? 0 : lists.capacity() * (sizeof(KeySlot) + 1) + timers.capacity() * sizeof(KeyTimer);
  return records + table + (evicted ? evicted->FetchedBytes() : 0);
}

size_t RowIndex::ResidentBytes() const {
  size_t bytes = 0;
  for (const std::unique_ptr<Part>& part : parts_) bytes += part ? part->ResidentBytes() : 0;
  return pin_.expired() ? bytes : 0;
}

void RowIndex::Evict(double share, Parallel& workers) {
  const double wanted = share * static_cast<double>(ResidentBytes());
  std::vector<size_t> groups;
  size_t bytes = 0;
  for (size_t turn = 0; turn < kKeyGroups && static_cast<double>(bytes) < wanted; ++turn) {
    const size_t group = next_to_evict_++ % kKeyGroups;
    if (!parts_[group] || parts_[group]->ResidentBytes() == 0) continue;
    groups.push_back(group);
    bytes += parts_[group]->ResidentBytes();
  }
  has_evicted_ = has_evicted_ || !groups.empty();
  workers.For(groups.size(), bytes / 64, [&](size_t i) { Evict(groups[i]); });
}

void RowIndex::Evict(size_t key_group) {
  Part& part = *parts_[key_group];
  if (part.unsaved) part.unsaved->Flush();
  if (!part.evicted) part.evicted = std::make_unique<EvictedKeys>(*cold_, key_group);

  struct Leaving {
    uint64_t head;
    KeySlot slot;
  };
  std::vector<Leaving> leaving;
  leaving.reserve(part.lists.size());
  for (const KeySlot& slot : part.lists) leaving.push_back({0, slot});
  for (size_t i = 0; i < leaving.size(); ++i) {
    if (i + 16 < leaving.size()) leaving[i + 16].slot.Rows().Prefetch();
    leaving[i].head = HeadOf(*leaving[i].slot.Rows().Front());
  }
  std::sort(leaving.begin(), leaving.end(), [](const Leaving& a, const Leaving& b) {
    return a.head != b.head ? a.head < b.head : a.slot.Rows().Front()->Bytes() < b.slot.Rows().Front()->Bytes();
  });

  EvictedKeys::Eviction eviction(*part.evicted);
  std::vector<KeySlot> staying;
  size_t evicted_bytes = 0;
  Delta value;
  ByteWriter scratch;
  for (Leaving& one : leaving) {
    const RecordList rows = one.slot.Rows();
    size_t bytes = 0;
    for (const Record* record : rows) bytes += record->size;
    if (bytes > kLargestEvictedKey) {
      staying.push_back(one.slot);
      one.slot.Set({});
      continue;
    }
    const std::string_view key = format_.Prefix(*rows.Front(), 0);
    value.changes.Bytes().clear();
    for (const Record* record : rows) value.Put(record->Bytes().substr(key.size()), shape_.ValueOf(*record, scratch));
    eviction.Add(key, one.slot.hash, value.changes.Bytes(), TimeOf(rows));
    evicted_bytes += bytes;
  }
  eviction.Finish();

  for (const Leaving& one : leaving) Free(one.slot.Rows());
  part.lists.clear();
  part.lists.rehash(0);
  part.timers = std::vector<KeyTimer>();
  part.made = part.made_bytes = part.unevictable_rows = 0;
  for (const KeySlot& slot : staying) {
    part.lists.insert(slot);
    if (options_.timer) part.PushTimer(TimeOf(slot.Rows()), slot.hash);
    part.unevictable_rows += slot.Rows().Size();
  }
  part.evicted_rows = part.size - part.unevictable_rows;
  part.evicted_bytes += evicted_bytes;
}

void RowIndex::Install(Part& part, std::string_view key, std::string_view value) const {
  RecordList rows;
  ForEachChange(value, [&](std::string_view rest, std::optional<std::string_view> numbers) {
    Record* record = shape_.Make(key, rest);
    shape_.SetValue(record, *numbers);
    rows.Insert(rows.end(), record);
    --part.evicted_rows;
    part.evicted_bytes -= record->size;
    ++part.made;
    part.made_bytes += record->size;
  });
  const uint64_t hash = HashBytes(key);
  part.lists.insert(KeySlot(rows, hash));
  if (options_.timer) part.PushTimer(TimeOf(rows), hash);
}

const KeySlot* RowIndex::FetchOne(Part& part, const KeyedRow& key) const {
  const KeySlot* slot = part.Find(key);
  if (slot != nullptr || !part.evicted || !part.evicted->MayHold(key.Key(), key.hash)) return slot;
  part.evicted->Fetch(key.Key(), [&](std::string_view found, std::string_view value) { Install(part, found, value); });
  return part.Find(key);
}

RecordList RowIndex::FindOrFetch(Part& part, const KeyedRow& key) const {
  const std::lock_guard lock(part.mutex);
  const KeySlot* slot = FetchOne(part, key);
  return slot != nullptr ? slot->Rows() : RecordList();
}

void RowIndex::FetchTogether(std::span<const KeyedRow> keys, const KeyRange& range) const {
  std::vector<std::pair<std::string, Part*>> missing;
  for (size_t i = 0; i < keys.size(); ++i) {
    const KeyedRow& key = keys[i];
    Part* part = range.Holds(key) ? parts_[key.KeyGroup()].get() : nullptr;
    if (part == nullptr || !part->evicted || !part->evicted->MayEverHold(key.hash)) continue;
    if (i > 0 && keys[i - 1].hash == key.hash) continue;
    const std::lock_guard lock(part->mutex);
    if (part->Find(key) == nullptr && part->evicted->MayHold(key.Key(), key.hash))
      missing.emplace_back(part->evicted->NameOf(key.Key()), part);
  }
  std::ranges::sort(missing);
  missing.erase(std::unique(missing.begin(), missing.end()), missing.end());
  std::vector<std::string_view> names;
  for (const auto& [name, part] : missing) names.push_back(name);
  std::vector<bool> is_found(names.size());
  const auto note = [&](size_t i, std::optional<std::string_view> value) {
    Part& part = *missing[i].second;
    const std::string_view key = EvictedKeys::KeyIn(names[i]);
    const std::lock_guard lock(part.mutex);
    if (part.evicted->NoteFetched(key, value)) Install(part, key, *value);
    is_found[i] = true;
  };
  cold_->Get(names, note);
  for (size_t i = 0; i < names.size(); ++i) {
    if (!is_found[i]) note(i, std::nullopt);
  }
}

void RowIndex::FetchAll(Part& part) const {
  part.evicted->FetchAll([&](std::string_view key, std::string_view value) { Install(part, key, value); });
}

std::optional<KeyPlace> RowIndex::FetchNext(Part& part, int64_t limit, bool by_time) const {
  constexpr size_t kBytesAtOnce = size_t{64} << 10;
  const size_t key_bytes = (part.evicted_bytes + 64 * part.evicted_rows) / (part.evicted->Count() + 1);
  const size_t keys = 1 + kBytesAtOnce / std::max<size_t>(key_bytes, 64);
  const auto install = [&](std::string_view key, std::string_view value) { Install(part, key, value); };
  return by_time ? part.evicted->TakeDue(limit, keys, install) : part.evicted->TakeNext(keys, install);
}

void RowIndex::FetchDue(Part& part, int64_t limit) const {
  while (part.evicted && FetchNext(part, limit, /*by_time=*/true)) {
  }
}

void RowIndex::ForgetEvicted(Part& part) {
  if (!part.evicted) return;
  part.size -= std::exchange(part.evicted_rows, 0);
  part.evicted_bytes = 0;
  std::exchange(part.evicted, nullptr)->EraseAll();
}

}  // namespace tailrace
