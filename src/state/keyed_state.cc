#include "state/keyed_state.h"

#include <algorithm>

#include "base/calendar.h"
#include "state/cold_entries.h"

namespace tailrace {

KeyedState::KeyedState(EntryLayout layout, size_t shards, Keeping keeping)
    : layout_(std::move(layout)), keeping_(keeping), shards_(std::min(shards, kKeyGroups)) {}

Entry KeyedState::Find(size_t shard, int64_t pane, const int64_t* key) const {
  const auto found = shards_[shard].find(pane);
  return found == shards_[shard].end() ? nullptr : found->second.Find(key);
}

void KeyedState::Tidy(size_t shard, int64_t pane) {
  const auto found = shards_[shard].find(pane);
  if (found == shards_[shard].end()) return;
  if (found->second.Size() > 0) return found->second.table_.Shrink();
  Drop(shard, found);
}

void KeyedState::DropBefore(size_t shard, int64_t limit) {
  Panes& panes = shards_[shard];
  while (!panes.empty() && panes.begin()->first < limit) Drop(shard, panes.begin());
}

void KeyedState::Drop(size_t shard, Panes::iterator pane) {
  const PaneTable& table = pane->second;
  if (sink_ != nullptr) table.DropSaved(DestinationOf(pane->first));
  if (table.cold_) table.cold_->Drop();
  shards_[shard].erase(pane);
}

int64_t KeyedState::FirstPane() const {
  int64_t first = kNever;
  for (const Panes& panes : shards_) {
    if (!panes.empty()) first = std::min(first, panes.begin()->first);
  }
  return first;
}

KeyedState::Portion KeyedState::NextPortion(int64_t limit) const {
  const int64_t first = FirstPane();
  size_t total = 0;
  for (const Panes& panes : shards_) {
    size_t entries = 0;
    for (auto pane = panes.begin(); pane != panes.end() && pane->first < limit; ++pane) {
      if (pane->first > first && pane->second.IsSpilled()) {
        limit = pane->first;
        break;
      }
      entries += pane->second.Size();
      if (entries * shards_.size() >= kPortionEntries) limit = pane->first + 1;
    }
    total += entries;
  }
  return {limit, total};
}

size_t KeyedState::CountEntries() const {
  size_t entries = 0;
  for (const Panes& panes : shards_) {
    for (const auto& [pane, table] : panes) entries += table.Size();
  }
  return entries;
}

size_t KeyedState::CountBytes() const {
  size_t bytes = 0;
  for (const Panes& panes : shards_) {
    for (const auto& [pane, table] : panes) bytes += table.CountBytes();
  }
  return bytes;
}

}  // namespace tailrace
