#include "state/keyed_values.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"
#include "state/keyed_values_part.h"

namespace tailrace {

KeyedValues::KeyedValues(std::function<std::unique_ptr<OwnedValue>()> create) : create_(std::move(create)) {}

KeyedValues::~KeyedValues() = default;

KeyedValues::Part& KeyedValues::PartOf(size_t key_group) {
  if (!parts_[key_group]) parts_[key_group] = std::make_unique<Part>();
  return *parts_[key_group];
}

size_t KeyedValues::Sum(size_t (*count)(const Part&)) const {
  size_t sum = 0;
  for (const std::unique_ptr<Part>& part : parts_) sum += part ? count(*part) : 0;
  return sum;
}

void KeyedValues::NoteChange(Item& item) {
  if (sink_ == nullptr || item.unsaved_place_ != Item::kSaved) return;
  std::vector<Item*>& unsaved = parts_[item.key_group_]->unsaved;
  item.unsaved_place_ = unsaved.size();
  unsaved.push_back(&item);
}

KeyedValues::Item* KeyedValues::Find(const KeyedRow& key) {
  const Part* part = parts_[key.KeyGroup()].get();
  if (part == nullptr) return nullptr;
  if (has_evicted_ && MayBeOnDisk(key)) Fetch({key.Key()});
  Item* item = part->Find(key.Key());
  if (item != nullptr) NoteChange(*item);
  return item;
}

std::vector<KeyedValues::Item*> KeyedValues::HandOut(std::vector<Item*> items) {
  std::vector<std::string_view> hollow;
  for (Item* item : items) {
    NoteChange(*item);
    if (!item->value_) hollow.emplace_back(item->key_);
  }
  Fetch(std::move(hollow));
  return items;
}

KeyedValues::Item& KeyedValues::Insert(const KeyedRow& key, std::unique_ptr<OwnedValue> value) {
  Item& item = Add(key.Key(), key.KeyGroup(), value ? std::move(value) : create_());
  NoteChange(item);
  return item;
}

KeyedValues::Item& KeyedValues::Add(std::string_view key, size_t key_group, std::unique_ptr<OwnedValue> value) {
  auto item = std::make_unique<Item>();
  item->key_ = key;
  item->key_group_ = key_group;
  item->value_ = std::move(value);
  const absl::string_view own_key = item->key_;
  return *PartOf(key_group).items.emplace(own_key, std::move(item)).first->second;
}

void KeyedValues::Erase(Item& item) {
  Part& part = *parts_[item.key_group_];
  if (item.unsaved_place_ != Item::kSaved) {
    (part.unsaved[item.unsaved_place_] = part.unsaved.back())->unsaved_place_ = item.unsaved_place_;
    part.unsaved.pop_back();
  }
  if (item.was_saved_ && sink_ != nullptr) part.chains.Erase(item.key_, part.delta);
  if (has_evicted_ && part.evicted.MayHold(HashBytes(item.key_))) part.cold_erasures.Erase(item.key_);
  Remove(item);
}

void KeyedValues::Remove(Item& item) {
  Part& part = *parts_[item.key_group_];
  part.timers.Move(item, item.timer_, kNever);
  part.holds.Move(item, item.hold_, kNever);
  part.items.erase(part.items.find(item.key_));
  if (part.items.capacity() > 8 * part.items.size() + 64) part.items.rehash(0);
}

size_t KeyedValues::Size() const {
  return Sum([](const Part& part) { return part.items.size() + part.absent; });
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
  return HandOut(std::move(due));
}

void KeyedValues::Hold(Item& item, int64_t time) { parts_[item.key_group_]->holds.Move(item, item.hold_, time); }

std::vector<KeyedValues::Item*> KeyedValues::Holders(const KeyRange& range) {
  std::vector<Item*> holders;
  for (size_t group = range.begin; group < range.end; ++group) {
    if (!parts_[group]) continue;
    for (const auto& [time, item] : parts_[group]->holds.items) holders.push_back(item);
  }
  return HandOut(std::move(holders));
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

}  // namespace tailrace
