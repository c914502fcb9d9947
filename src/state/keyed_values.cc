#include "state/keyed_values.h"

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/hash.h"

namespace tailrace {
namespace {

class ItemsByTime {
 public:
  // Changes `time`, which is that of the item.
  void Move(KeyedValues::Item& item, int64_t& time, int64_t to) {
    if (time == to) return;
    if (time != kNever) items.erase({time, &item});
    time = to;
    if (time != kNever) items.insert({time, &item});
  }
  int64_t First() const { return items.empty() ? kNever : items.begin()->first; }

  absl::btree_set<std::pair<int64_t, KeyedValues::Item*>> items;
};

}  // namespace

struct KeyedValues::Part {
  absl::flat_hash_map<absl::string_view, std::unique_ptr<Item>> items;
  ItemsByTime timers;
  ItemsByTime holds;
};

KeyedValues::KeyedValues(std::function<std::unique_ptr<OwnedValue>()> create) : create_(std::move(create)) {}

KeyedValues::~KeyedValues() = default;

KeyedValues::Item* KeyedValues::Find(const KeyedRow& key) const {
  const Part* part = parts_[key.KeyGroup()].get();
  if (part == nullptr) return nullptr;
  const auto found = part->items.find({key.record->Data(), key.key_size});
  return found == part->items.end() ? nullptr : found->second.get();
}

KeyedValues::Item& KeyedValues::Insert(const KeyedRow& key, std::unique_ptr<OwnedValue> value) {
  return Insert(key.Key(), key.KeyGroup(), value ? std::move(value) : create_());
}

KeyedValues::Item& KeyedValues::Insert(std::string_view key, size_t key_group, std::unique_ptr<OwnedValue> value) {
  if (!parts_[key_group]) parts_[key_group] = std::make_unique<Part>();
  auto item = std::make_unique<Item>();
  item->key_ = key;
  item->key_group_ = key_group;
  item->value_ = std::move(value);
  const absl::string_view own_key = item->key_;
  return *parts_[key_group]->items.emplace(own_key, std::move(item)).first->second;
}

void KeyedValues::Erase(Item& item) {
  Part& part = *parts_[item.key_group_];
  part.timers.Move(item, item.timer_, kNever);
  part.holds.Move(item, item.hold_, kNever);
  part.items.erase(part.items.find(item.key_));
  if (part.items.capacity() > 8 * part.items.size() + 64) part.items.rehash(0);
}

size_t KeyedValues::Size() const {
  size_t size = 0;
  for (const std::unique_ptr<Part>& part : parts_) size += part ? part->items.size() : 0;
  return size;
}

void KeyedValues::WakeBy(Item& item, int64_t time) {
  if (time < item.timer_) parts_[item.key_group_]->timers.Move(item, item.timer_, time);
}

std::vector<KeyedValues::Item*> KeyedValues::TakeDue(const KeyRange& range, int64_t limit) {
  std::vector<Item*> due;
  for (size_t group = range.begin; group < range.end; ++group) {
    Part* part = parts_[group].get();
    while (part != nullptr && part->timers.First() < limit) {
      Item& item = *due.emplace_back(part->timers.items.begin()->second);
      part->timers.Move(item, item.timer_, kNever);
    }
  }
  return due;
}

void KeyedValues::Hold(Item& item, int64_t time) { parts_[item.key_group_]->holds.Move(item, item.hold_, time); }

std::vector<KeyedValues::Item*> KeyedValues::Holders(const KeyRange& range) const {
  std::vector<Item*> holders;
  for (size_t group = range.begin; group < range.end; ++group) {
    if (!parts_[group]) continue;
    for (const auto& [time, item] : parts_[group]->holds.items) holders.push_back(item);
  }
  return holders;
}

int64_t KeyedValues::FirstTimer() const {
  int64_t first = kNever;
  for (const std::unique_ptr<Part>& part : parts_) first = std::min(first, part ? part->timers.First() : kNever);
  return first;
}

int64_t KeyedValues::FirstHold() const {
  int64_t first = kNever;
  for (const std::unique_ptr<Part>& part : parts_) first = std::min(first, part ? part->holds.First() : kNever);
  return first;
}

void KeyedValues::SaveHead(ByteWriter& out) const {
  out.Put<uint64_t>(Size());
  for (const std::unique_ptr<Part>& part : parts_) {
    if (!part) continue;
    for (const auto& [key, item] : part->items) {
      out.Put(item->key_);
      out.Put(item->timer_);
      out.Put(item->hold_);
      item->value_->Save(out);
    }
  }
}

void KeyedValues::RestoreHead(ByteReader& in) {
  for (auto left = in.Get<uint64_t>(); left > 0; --left) {
    const auto key = in.Get<std::string_view>();
    Item& item = Insert(key, KeyedRow{.hash = HashBytes(key)}.KeyGroup(), create_());
    WakeBy(item, in.Get<int64_t>());
    Hold(item, in.Get<int64_t>());
    item.value_->Restore(in);
  }
}

}  // namespace tailrace
