// KeyedValues: saving, loading and spilling.

#include <algorithm>
#include <utility>

#include "base/hash.h"
#include "data/compact_bytes.h"
#include "state/keyed_values_part.h"
#include "state/payload.h"

namespace tailrace {
namespace {

// A larger value stays in memory: it is likely to be needed by every wave, and would be read whole each time.
constexpr size_t kHugeValueBytes = size_t{1} << 20;
constexpr size_t kValueBytesAtOnce = size_t{1} << 20;

// For PatchChains. The times are saved as their bits differ from those of kNever, which so takes one byte.
struct TimedValue {
  bool Save(ByteWriter& out, bool may_patch) const {
    out.PutCount(timer ^ kNever);
    out.PutCount(hold ^ kNever);
    return SaveOwned(value, out, may_patch);
  }
  void NoteChanges(size_t most_bytes) const { NoteOwnedChanges(value, most_bytes); }

  int64_t timer;
  int64_t hold;
  OwnedValue* value;
};

}  // namespace

void KeyedValues::Load(const SavedParts& saved, Parallel& workers) {
  const std::vector<PartId> parts = saved.Parts();
  for (size_t first = 0; first < parts.size(); first += workers.Threads()) {
    workers.For(std::min(workers.Threads(), parts.size() - first), SIZE_MAX, [&](size_t i) {
      const PartId part = parts[first + i];
      if (part.pane != 0 || part.group >= kKeyGroups)
        throw Error(sqlstate::kCorrupt, "saved state does not belong to this query");
      saved.Read(part, [&](std::string_view changes) {
        ForEachChange(changes, [&](auto key, auto value) { LoadChange(part.group, key, value); });
      });
    });
    if (cold_) cold_->Relieve();
  }
}

void KeyedValues::LoadChange(size_t key_group, std::string_view saved_key, std::optional<std::string_view> value) {
  Part& part = PartOf(key_group);
  const PatchChains::SavedKey saved = PatchChains::Parse(saved_key);
  part.chains.NoteLoaded(saved, !value);
  Item* item = part.Find(saved.key);
  if (!value) {
    if (item != nullptr && saved.patch == 0) Remove(*item);
    return;
  }
  if (item == nullptr) item = &Add(saved.key, key_group, nullptr);
  ByteReader in(*value);
  part.timers.Move(*item, item->timer_, static_cast<int64_t>(in.GetCount()) ^ kNever);
  part.holds.Move(*item, item->hold_, static_cast<int64_t>(in.GetCount()) ^ kNever);
  RestoreOwned(item->value_, create_, in);
  item->was_saved_ = true;
}

void KeyedValues::Track(DeltaSink& sink) {
  sink_ = &sink;
  for (const std::unique_ptr<Part>& part : parts_) {
    if (!part) continue;
    for (Item* item : std::exchange(part->unsaved, {})) item->unsaved_place_ = Item::kSaved;
    part->delta = {};
  }
}

size_t KeyedValues::CountUnsaved() const {
  return Sum([](const Part& part) { return part.unsaved.size() + part.delta.count; });
}

void KeyedValues::Flush(size_t most, Parallel& workers) {
  std::vector<std::pair<size_t, size_t>> portions;
  size_t total = 0;
  // In turn, so that the first groups do not use up every portion.
  for (size_t i = 0; i < kKeyGroups && total < most; ++i) {
    const size_t group = next_to_flush_++ % kKeyGroups;
    const Part* part = parts_[group].get();
    if (part == nullptr || part->unsaved.size() + part->delta.count == 0) continue;
    total += part->delta.count + portions.emplace_back(group, std::min(most - total, part->unsaved.size())).second;
  }
  workers.For(portions.size(), total, [&](size_t i) { FlushPart(portions[i].first, portions[i].second); });
}

void KeyedValues::FlushPart(size_t key_group, size_t items) {
  Part& part = *parts_[key_group];
  const auto write = [&] {
    part.delta.part.group = key_group;
    sink_->Write(std::exchange(part.delta, {}));
  };
  for (; items > 0; --items, part.unsaved.pop_back()) {
    Item& item = *part.unsaved.back();
    part.chains.Put(item.key_, TimedValue{item.timer_, item.hold_, item.value_.get()}, part.delta);
    item.unsaved_place_ = Item::kSaved;
    item.was_saved_ = true;
    if (part.delta.changes.Bytes().size() >= kValueBytesAtOnce) write();
  }
  if (part.delta.count > 0) write();
}

void KeyedValues::SpillTo(Spiller& spiller) {
  cold_ = std::make_unique<ColdSpace>(spiller, static_cast<Spillable&>(*this));
}

size_t KeyedValues::CountBytes() const {
  return Sum([](const Part& part) {
    size_t bytes = 0;
    for (const auto& [key, item] : part.items) bytes += sizeof(Item) + key.size() + CountOwnedBytes(item->value_.get());
    return bytes;
  });
}

size_t KeyedValues::CountEvictable(const Part& part) {
  const size_t values = part.items.size() - part.hollow;
  return values - std::min(values, part.huge);
}

// The spiller needs only a measure that grows with the memory.
size_t KeyedValues::ResidentBytes() const {
  constexpr size_t kUsualItemBytes = 512;
  return Sum(CountEvictable) * kUsualItemBytes;
}

// Whole key groups go, in turn. A key that is still in use costs one lookup on disk.
void KeyedValues::Evict(double share, Parallel& workers) {
  const double goal = share * static_cast<double>(Sum(CountEvictable));
  std::vector<size_t> groups;
  size_t total = 0;
  for (size_t i = 0; i < kKeyGroups && static_cast<double>(total) < goal; ++i) {
    const size_t group = next_to_evict_++ % kKeyGroups;
    if (!parts_[group] || CountEvictable(*parts_[group]) == 0) continue;
    groups.push_back(group);
    total += CountEvictable(*parts_[group]);
  }
  has_evicted_ = true;
  workers.For(groups.size(), total, [&](size_t i) { EvictPart(groups[i]); });
}

void KeyedValues::EvictPart(size_t key_group) {
  Part& part = *parts_[key_group];
  if (sink_ != nullptr) FlushPart(key_group, part.unsaved.size());
  std::vector<Item*> items;
  for (const auto& [key, item] : part.items) {
    if (item->value_) items.push_back(item.get());
  }
  std::ranges::sort(items, {}, &Item::key_);

  Delta delta = std::exchange(part.cold_erasures, {});
  ByteWriter value;
  std::vector<Item*> stored;
  for (Item* item : items) {
    value.Bytes().clear();
    item->value_->Save(value);
    if (value.Bytes().size() >= kHugeValueBytes) continue;
    delta.Put(item->key_, value.Bytes());
    stored.push_back(item);
    if (delta.changes.Bytes().size() >= kValueBytesAtOnce) cold_->Write(std::exchange(delta, {}));
  }
  cold_->Write(delta);

  part.huge = items.size() - stored.size();
  if (part.huge == 0) part.chains.ForgetUnpatched();
  for (Item* item : stored) {
    part.evicted.Add(HashBytes(item->key_));
    item->value_.reset();
    const bool stays = item->timer_ != kNever || item->hold_ != kNever;
    ++(stays ? part.hollow : part.absent);
    if (!stays) Remove(*item);
  }
}

void KeyedValues::Fetch(std::span<const KeyedRow> keys, const KeyRange& range) {
  std::vector<std::string_view> missing;
  for (size_t i = 0; has_evicted_ && i < keys.size(); ++i) {
    if (range.Holds(keys[i]) && MayBeOnDisk(keys[i])) missing.push_back(keys[i].Key());
  }
  Fetch(std::move(missing));
}

bool KeyedValues::MayBeOnDisk(const KeyedRow& key) const {
  const Part* part = parts_[key.KeyGroup()].get();
  if (part == nullptr || part->absent + part->hollow == 0 || !part->evicted.MayHold(key.hash)) return false;
  const Item* item = part->Find(key.Key());
  return item == nullptr ? part->absent > 0 : !item->value_;
}

void KeyedValues::Fetch(std::vector<std::string_view> keys) {
  if (keys.empty()) return;
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  const auto group_of = [](std::string_view key) { return KeyedRow{.hash = HashBytes(key)}.KeyGroup(); };
  for (const std::string_view key : keys) cold_->Write(std::exchange(parts_[group_of(key)]->cold_erasures, {}));

  cold_->Get(keys, [&](size_t i, std::string_view value) {
    const size_t group = group_of(keys[i]);
    Part& part = *parts_[group];
    Item* item = part.Find(keys[i]);
    --(item != nullptr ? part.hollow : part.absent);
    if (item == nullptr) item = &Add(keys[i], group, nullptr);
    item->was_saved_ = true;
    ByteReader in(value);
    (item->value_ = create_())->Restore(in);
  });
}

}  // namespace tailrace
